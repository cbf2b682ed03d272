"""`codegen eval` on real servers. `python -m tests.live.servers` starts them."""

import json
import os

import pytest
from click.testing import CliRunner

from codegen.cli import main

from ..support import ROOT
from .servers import MODEL

pytestmark = pytest.mark.skipif(
    "CODEGEN_OLLAMA_URL" not in os.environ, reason="needs python -m tests.live.servers"
)


def test_two_servers_are_compared_and_asked_only_once(tmp_path):
    case = {
        "prompt": "Look up order CN123456789 with carrier ems.",
        "tool": "lookup_order",
    }
    # The second expects a carrier that was not asked for, so both must fail it.
    lines = [
        json.dumps({**case, "arguments": {"order_id": "CN123456789", "carrier": name}})
        for name in ("ems", "sf")
    ]
    (tmp_path / "cases.jsonl").write_text("\n".join(lines))
    arguments = [
        *("eval", str(tmp_path / "cases.jsonl"), "--format", "json"),
        *("--specs", str(ROOT / "specs/lookup_order.json")),
        *("--max-tokens", "120", "--concurrency", "1", "--fail-under", "50%"),
        *("--model", f"ollama:{MODEL}"),
        *(
            "--model",
            f"compatible:{MODEL},base_url={os.environ['CODEGEN_LLAMA_URL']}/v1",
        ),
    ]
    runner = CliRunner(env={"OLLAMA_HOST": os.environ["CODEGEN_OLLAMA_URL"]})
    done = runner.invoke(main, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    report = json.loads(done.stdout)
    assert len(report["models"]) == 2
    for model in report["models"]:
        rates = [
            model[name]["rate"]
            for name in ("valid_first_try", "right_tool", "right_arguments")
        ]
        assert rates == [1, 1, 0.5]
        assert [failure["path"] for failure in model["failures"]] == ["/carrier"]
        assert (
            model["tokens_per_turn"]["input"] > model["tokens_per_turn"]["output"] > 0
        )
        assert model["cost_per_1000_turns"]["usd"] is None
    assert json.loads(runner.invoke(main, arguments).stdout) == {**report, "reused": 4}
