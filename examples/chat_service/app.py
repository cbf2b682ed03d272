"""The routes. A worker keeps nothing between requests, so any can take the next one."""

import functools
import logging
import os
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Response
from fastapi.responses import PlainTextResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import Base64Bytes, BaseModel, Field

from generated import (
    ApprovalNeeded,
    ContextOverflow,
    Document,
    Error,
    Message,
    OutcomeUnknown,
    RequestError,
    RunEvent,
    TextDelta,
    ToolCall,
    ToolFinished,
    ToolStarted,
    TurnRestarted,
    close_unanswered,
    connect,
    dump_messages,
    trim_messages,
    unanswered_calls,
)
from generated.tools import Ticket

from .shop import ASK_FOR_TICKET, HANDLERS, REFUND_TIMEOUT, offline_model
from .store import Chat, Conflict, create_chat, create_table, load_chat

llm = (
    connect(spec, transport="aiohttp")
    if (spec := os.environ.get("CHAT_MODEL"))
    else offline_model()
)
# The whole transcript is saved, but the model is sent only as much as it can take.
PROMPT_TOKENS = int(os.environ.get("CHAT_PROMPT_TOKENS", "50000"))
trim = functools.partial(trim_messages, max_tokens=PROMPT_TOKENS)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    create_table()
    async with llm:
        yield


app = FastAPI(lifespan=lifespan)


class Post(BaseModel, extra="forbid"):
    """An empty one goes on with a run that was cut off."""

    text: str | None = Field(None, min_length=1)
    invoice: Base64Bytes | None = Field(None, min_length=1, max_length=10_000_000)
    approve: list[str] = []  # the keys of calls that wait
    deny: list[str] = []


def saved_chat(chat_id: str) -> Chat:
    if chat := load_chat(chat_id):
        return chat
    raise HTTPException(404, "There is no such chat.")


async def request_scope() -> AsyncIterator[AsyncExitStack]:
    """Closes a run when its request ends. A `with` block in the route would not always do
    so, since FastAPI drops a generator without closing it when a slow browser leaves.
    """
    async with AsyncExitStack() as scope:
        yield scope


SavedChat = Annotated[Chat, Depends(saved_chat)]
RequestScope = Annotated[AsyncExitStack, Depends(request_scope)]


@app.post("/chats", response_class=PlainTextResponse)
def start_chat() -> str:
    return create_chat()


@app.get("/chats/{chat_id}")
def read_chat(chat: SavedChat) -> Response:
    return Response(dump_messages(chat.messages), media_type="application/json")


@app.post("/chats/{chat_id}", response_class=EventSourceResponse)
async def converse(
    chat: SavedChat, post: Post, scope: RequestScope
) -> AsyncIterator[ServerSentEvent]:
    close_abandoned_calls(chat)
    if message := user_message(post):
        # The run saves this. A save of our own could come between the start of another
        # worker's refund and its result, which that worker could then not save.
        chat.messages.append(message)
    try:
        if post.approve or post.deny or not is_answered(chat):
            run = llm.astream_run(
                chat.messages,
                HANDLERS,
                approve=post.approve,
                deny=post.deny,
                checkpoint=chat.save,
                prepare=trim,
            )
            async for event in await scope.enter_async_context(run):
                if shown := for_browser(event):
                    yield shown
        yield ServerSentEvent(event="done", data={})
    except (Conflict, OutcomeUnknown):
        yield ServerSentEvent(event="busy", data="This chat is busy. Try again soon.")
    except ApprovalNeeded as pause:
        calls = [describe(call) for call in pause.calls]
        yield ServerSentEvent(event="approval_needed", data=calls)
    except ContextOverflow:  # trimming never cuts the latest message
        yield ServerSentEvent(event="refused", data="That message is too long.")
    except RequestError as error:  # such as a decision for a call that has ended
        yield ServerSentEvent(event="refused", data=str(error))
    except Error:
        logging.exception("the model gave no answer")
        yield ServerSentEvent(event="failed", data="There is no answer. Try again.")


@app.post("/chats/{chat_id}/ticket")
async def write_ticket(chat: SavedChat) -> dict[str, object]:
    if not (chat.messages and is_answered(chat)):
        raise HTTPException(409, "This chat has not come to an end.")
    try:
        reply = await llm.asend(trim([*chat.messages, ASK_FOR_TICKET]), output=Ticket)
    except Error:
        logging.exception("the model gave no ticket")
        raise HTTPException(502, "There is no ticket. Try again.") from None
    return reply.output.to_dict()  # a checked Ticket, ready for your help desk


def user_message(post: Post) -> Message | None:
    if post.invoice:
        invoice = Document(post.invoice, "application/pdf", name="invoice.pdf")
        return {
            "role": "user",
            "content": [invoice, post.text or "This is my invoice."],
        }
    return {"role": "user", "content": post.text} if post.text else None


def is_answered(chat: Chat) -> bool:
    if not chat.messages:
        return True
    last = chat.messages[-1]
    return last["role"] == "assistant" and not last.get("tool_calls")


def close_abandoned_calls(chat: Chat) -> None:
    """A call that started this long ago has lost its worker, or has timed out."""
    if time.time() - chat.saved_at > 2 * REFUND_TIMEOUT:
        calls = unanswered_calls(chat.messages)
        started = [c for c in calls if isinstance(c, ToolCall) and c.has_started]
        close_unanswered(chat.messages, started)


def for_browser(event: RunEvent) -> ServerSentEvent | None:
    match event:
        case TextDelta(text):
            return ServerSentEvent(event="text", data=text)
        case TurnRestarted():
            return ServerSentEvent(event="discard_turn", data={})
        case ToolStarted(call):
            return ServerSentEvent(event="tool_started", data=describe(call))
        case ToolFinished(call):
            return ServerSentEvent(event="tool_finished", data=describe(call))
    return None


def describe(call: ToolCall) -> dict[str, object]:
    return {"key": call.key, "name": call.name, "arguments": call.arguments}
