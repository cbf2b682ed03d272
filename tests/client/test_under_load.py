"""Many conversations at once."""

import gc
import subprocess
import sys
import weakref

import pytest

from ..support import ROOT
from .server import HELLO


@pytest.mark.parametrize("mode", [[], ["--streamed"]], ids=["plain", "streamed"])
def test_a_small_flash_sale_keeps_its_promises(mode):
    pytest.importorskip("aiohttp")
    command = [sys.executable, "-m", "benchmarks.flash_sale", "--shoppers", "60", *mode]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "answered by anthropic:a" in done.stdout


@pytest.mark.parametrize("retries", [0, 1], ids=["fallback", "retry"])
def test_a_failed_request_is_freed_before_the_next_attempt(shop, retries):
    requests = []

    def answer(messages):
        return "freed" if requests[0]() is None else "kept"

    first = shop.ScriptedModel(
        [shop.ProviderError("down", retryable=True), answer],
        max_retries=retries,
        on_exchange=lambda exchange: requests.append(weakref.ref(exchange.request)),
    )
    second = shop.ScriptedModel([answer])
    router = shop.Router([shop.Route(first), shop.Route(second, 0)])
    gc.disable()
    try:
        assert router.send(HELLO).text == "freed"
    finally:
        gc.enable()
