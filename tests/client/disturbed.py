"""A seeded conversation that pays, and a caller that takes it up after any stop.

The payments and the checkpoints are files, so that they outlive a killed process:
`python -m tests.client.disturbed FOLDER SEED STEP` runs it and is killed at that step.
"""

import asyncio
import os
import random
import signal
import sys
from pathlib import Path


class Conversation:
    def __init__(self, package, folder, seed):
        self.package, self.folder = package, Path(folder)
        dice = random.Random(seed)
        self.is_async, self.is_streamed, self.is_concurrent = (
            bool(seed >> bit & 1) for bit in range(3)
        )
        self.turns = [
            [f"{turn}{n}" for n in range(dice.randint(1, 3))] for turn in ("a", "b")
        ]
        self.queries = [query for turn in self.turns for query in turn]
        self.guarded = {query for query in self.queries if dice.random() < 0.4}
        self.has_async_handler = self.is_async and dice.random() < 0.5
        self.step = lambda: None  # called at each point where a test may disturb it

    def log(self, name, line=None):
        with (self.folder / name).open("a+", encoding="utf-8") as file:
            file.write(f"{line}\n" if line else "")
            file.seek(0)
            return file.read().splitlines()

    def load(self):
        saves = self.log("saves")
        first = [{"role": "user", "content": "Pay."}]
        return self.package.load_messages(saves[-1]) if saves else first

    def save(self, messages):
        self.step()
        self.log("saves", self.package.dump_messages(messages))
        self.step()

    def pay(self, args):
        self.step()
        self.log("paid", args.query)
        self.step()
        return f"paid {args.query}"

    async def pay_later(self, args):
        await asyncio.sleep(0)
        result = self.pay(args)
        await asyncio.sleep(0)
        return result

    def answer(self, sent):
        """Each turn uses the same ids, and repeats its first call."""
        self.step()
        number = sum(message["role"] == "assistant" for message in sent)
        if number >= len(self.turns):
            return "Done"
        queries = [*self.turns[number], self.turns[number][0]]
        call = self.package.ScriptedCall
        return [
            call("search_sku", {"query": q}, f"c{n}") for n, q in enumerate(queries)
        ]

    def parts(self, messages, approve):
        package = self.package
        handler = package.handle(
            package.tools.SearchSku,
            self.pay_later if self.has_async_handler else self.pay,
            needs_approval=lambda args: args.query in self.guarded,
        )
        options = {"concurrent": self.is_concurrent, "checkpoint": self.save}
        llm = package.ScriptedModel([self.answer] * 3)
        return llm, (messages, [handler]), {**options, "approve": approve}

    def run(self, messages, approve):
        if self.is_async:
            return asyncio.run(self.arun(messages, approve))
        llm, arguments, options = self.parts(messages, approve)
        if not self.is_streamed:
            return llm.run(*arguments, **options)
        with llm.stream_run(*arguments, **options) as stream:
            for _ in stream:
                self.step()
            return stream.finish()

    async def arun(self, messages, approve):
        self.task = asyncio.current_task()
        llm, arguments, options = self.parts(messages, approve)
        if not self.is_streamed:
            return await llm.arun(*arguments, **options)
        async with llm.astream_run(*arguments, **options) as stream:
            async for _ in stream:
                self.step()
                await asyncio.sleep(0)
            return await stream.finish()

    def finish(self):
        """From the last checkpoint: approve what waits, and close what is unknown."""
        messages, approve = self.load(), ()
        for _ in range(10):
            try:
                return self.run(messages, approve).text
            except self.package.OutcomeUnknown as stop:
                self.package.close_unanswered(messages, stop.calls)
                approve = ()
            except self.package.ApprovalNeeded as stop:
                messages, approve = self.load(), stop.calls
        raise AssertionError("the conversation does not end")

    def results(self, messages):
        """Each call's result, by its query."""
        found = {}
        for message in messages:
            if calls := message.get("tool_calls"):
                queries = {call.id: call.arguments["query"] for call in calls[:-1]}
            for result in message.get("results", ()):
                if result["id"] in queries:
                    found[queries[result["id"]]] = result["content"]
        return found

    def check(self):
        """Returns how many calls were left unknown."""
        paid, final = self.log("paid"), self.results(self.load())
        assert len(paid) == len(set(paid)), "a side effect happened twice"
        assert list(final) and set(final) == set(self.queries)
        unknown = {query for query, text in final.items() if "unknown" in text}
        for query in set(self.queries) - unknown:
            assert query in paid and final[query] == f"paid {query}"
        started = set()
        for saved in map(self.package.load_messages, self.log("saves")):
            assert self.results(saved).items() <= final.items(), "a result was lost"
            open_calls = self.package.unanswered_calls(saved)
            started |= {c.arguments["query"] for c in open_calls if c.has_started}
        assert unknown <= started >= set(paid)
        return len(unknown)


def at_step(number, action):
    steps = iter(range(10**6))
    return lambda: next(steps) == number and action()


if __name__ == "__main__":
    import generated

    conversation = Conversation(generated, sys.argv[1], int(sys.argv[2]))
    conversation.step = at_step(
        int(sys.argv[3]), lambda: os.kill(os.getpid(), signal.SIGKILL)
    )
    conversation.finish()
