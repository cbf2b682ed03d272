"""The clouds' real libraries, with tokens from a loopback server."""

import asyncio
import os
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ..client.server import HELLO, failure
from .support import FORMATS, URL_VARIABLES, answer, sent_by, token, token_in

each_preset = pytest.mark.parametrize("name", FORMATS)
each_cloud = pytest.mark.parametrize("name", ["vertex", "bedrock", "azure_responses"])


@pytest.fixture
def cloud(serve, env, accounts):
    """Start a server that stands in for all the clouds' hosts."""

    def start(*responses):
        server = serve(*responses)
        env(**dict.fromkeys(URL_VARIABLES, server.url))
        return server

    return start


def tokens(server):
    return [token_in(each.headers) for each in server.received]


@each_preset
def test_credentials_are_found_at_the_first_call_and_kept(
    shop, accounts, cloud, via, name
):
    server = cloud(answer(name), answer(name))
    llm = shop.connect(f"{name}:m")
    assert accounts.asked == []
    assert via.send(llm, HELLO).text == "Hi"
    accounts.google_file.unlink()
    assert via.send(llm, HELLO).text == "Hi"
    assert (tokens(server), len(accounts.asked)) == ([token(1)] * 2, 1)


@each_cloud
def test_a_token_is_replaced_before_it_expires(shop, accounts, cloud, name):
    server, accounts.lifetime = cloud(failure(503), answer(name)), 100
    with shop.connect(f"{name}:m") as llm:
        llm.send(HELLO)
    assert len(set(tokens(server))) == 2


@each_cloud
def test_one_caller_fetches_for_all_and_the_event_loop_goes_on(
    shop, accounts, cloud, name
):
    server = cloud(*[answer(name)] * 24)
    accounts.may_answer.clear()

    async def main(llm):
        async with llm:
            sends = [asyncio.create_task(llm.asend(HELLO)) for _ in range(21)]
            while not accounts.asked:
                await asyncio.sleep(0.01)
            sends.pop(0).cancel()
            await asyncio.sleep(0.05)
            assert not server.received
            accounts.may_answer.set()
            await asyncio.gather(*sends, *map(asyncio.wrap_future, blocking))

    llm = shop.connect(f"{name}:m")
    with ThreadPoolExecutor(4) as threads:
        blocking = [threads.submit(llm.send, HELLO) for _ in range(4)]
        asyncio.run(main(llm))
    assert (tokens(server), len(accounts.asked)) == ([token(1)] * 24, 1)


def test_the_deadline_ends_the_wait_but_not_the_fetch(shop, accounts, cloud, via):
    server, llm = cloud(answer("vertex")), shop.connect("vertex:m")
    accounts.may_answer.clear()
    with pytest.raises(shop.ProviderError, match="for its credentials") as raised:
        via.send(llm, HELLO, deadline=0.2)
    assert raised.value.timed_out
    accounts.may_answer.set()
    via.send(llm, HELLO)
    assert tokens(server) == [token(1)]


@each_cloud
def test_a_refusal_is_clear_quotes_nothing_and_is_not_remembered(
    shop, accounts, cloud, name
):
    cloud(answer(name))
    accounts.status = 400
    with shop.connect(f"{name}:m") as llm:
        with pytest.raises(shop.RequestError, match="got no credentials") as raised:
            llm.send(HELLO)
        assert raised.value.__cause__ is raised.value.__context__ is None
        assert "issued" not in str(raised.value)
        accounts.status = 200
        assert llm.send(HELLO).text == "Hi"


def test_a_token_server_that_is_down_is_an_outage(shop, accounts, waits):
    accounts.status = None
    router = shop.Router(
        [shop.Route(shop.connect("vertex:m")), shop.Route(shop.ScriptedModel(["B"]), 0)]
    )
    reply = router.send(HELLO)
    assert (reply.text, len(accounts.asked) > 1) == ("B", True)
    assert "no credentials from google-auth" in reply.notes[0]


@each_preset
def test_an_echoed_token_is_in_no_error(shop, cloud, via, name):
    echo = {"x-seen": token(1), "x-request-id": "r1"}
    cloud(failure(403, f"bad {token(1)}", echo))
    records = []
    with pytest.raises(shop.ProviderError, match=r"bad \[hidden\]") as raised:
        via.send(shop.connect(f"{name}:m", on_exchange=records.append), HELLO)
    error = raised.value
    frames = traceback.TracebackException.from_exception(error, capture_locals=True)
    del frames.stack[0]  # this test's own
    assert token(1) not in repr([*frames.format(), vars(error), records])
    assert error.headers["x-request-id"] == "r1"


@each_preset
@pytest.mark.parametrize(
    "base_url",
    [
        "https://gateway.example",
        "https://aiplatform.googleapis.com.example",
        "http://aiplatform.googleapis.com",
        "https://storage.googleapis.com",
        "https://bedrock-runtime.s3-us-west-2.amazonaws.com",
        "https://shop.openai.azure.com.example",
    ],
)
def test_no_token_goes_to_another_host(shop, accounts, env, name, base_url):
    env(GOOGLE_CLOUD_PROJECT="shop", ANTHROPIC_CUSTOM_HEADERS="x-api-key: secret")
    headers = sent_by(shop, f"{name}:m", base_url=base_url).headers
    assert not {"authorization", "x-api-key", "x-amz-security-token"} & set(headers)
    assert accounts.asked == []


@pytest.mark.parametrize(
    ("name", "base_url", "words"),
    [
        ("vertex", "https://us-west1-aiplatform.googleapis.com", "/v1beta1/projects/own-project/locations/us-west1/"),
        ("vertex", "https://aiplatform.googleapis.com/v1/projects/a/locations/global", ".com/v1/projects/a/locations/global/publishers/"),
        ("vertex_anthropic", "https://aiplatform.eu.rep.googleapis.com/v1", "/v1/projects/own-project/locations/eu/"),
        ("bedrock", "https://vpce-1a-b.bedrock-runtime.us-west-2.vpce.amazonaws.com", "/us-west-2/bedrock/"),
        ("bedrock_anthropic", "https://bedrock-mantle.us-east-2.api.aws/anthropic", "/us-east-2/bedrock-mantle/"),
        ("foundry_anthropic", "https://second.services.ai.azure.com/anthropic", "/anthropic/v1/messages"),
        ("azure_responses", "https://second.openai.azure.com", "/openai/v1/responses"),
    ],
)  # fmt: skip
def test_a_base_url_on_the_clouds_own_host_gets_a_token(
    shop, accounts, name, base_url, words
):
    request = sent_by(shop, f"{name}:m", base_url=base_url)
    assert token_in(request.headers) == token(1)
    assert words in f"{request.url} {request.headers['authorization']}"


def test_region_and_project_may_be_arguments(shop, accounts, env):
    env(GOOGLE_CLOUD_PROJECT="other")
    url = sent_by(shop, "vertex_anthropic:a/../b", region="us", project="x.com:p/q").url
    assert url == (
        "https://aiplatform.us.rep.googleapis.com/v1/projects/x.com:p%2Fq/locations/us"
        "/publishers/anthropic/models/a%2F..%2Fb:rawPredict"
    )


def test_the_aws_profile_gives_the_region(shop, env, tmp_path):
    (tmp_path / "config").write_text("[profile shop]\nregion = sa-east-1\n")
    env(AWS_CONFIG_FILE=str(tmp_path / "config"), AWS_PROFILE="shop")
    request = sent_by(shop, "bedrock:m", api_key="key")
    assert request.url.host == "bedrock-runtime.sa-east-1.amazonaws.com"
    env(AWS_PROFILE="shpo")
    with pytest.raises(shop.RequestError, match="shpo"):
        shop.connect("bedrock:m")


@pytest.mark.parametrize(
    ("spec", "settings", "words"),
    [
        ("vertex_anthropic:m", {}, "CLOUD_ML_REGION"),
        ("vertex_anthropic:m", {"region": "us", "api_key": "k"}, "ANTHROPIC_VERTEX_PROJECT_ID"),
        ("vertex:m", {"api_key": lambda: "k"}, "GOOGLE_CLOUD_PROJECT"),
        ("vertex:m", {"region": "evil.example/"}, "letters, digits and hyphens"),
        ("bedrock_anthropic:m", {}, "AWS_REGION"),
        ("foundry_anthropic:m", {}, "ANTHROPIC_FOUNDRY_RESOURCE"),
        ("azure_responses:m", {}, "AZURE_OPENAI_ENDPOINT"),
        ("openai:m", {"region": "eu"}, "takes no region"),
        ("openai:m", {"project": "p"}, "takes no project"),
        ("openai:m", {"api_key": b"k"}, "text, or a function"),
    ],
)  # fmt: skip
def test_a_missing_setting_is_named(shop, spec, settings, words):
    with pytest.raises(shop.RequestError, match=words):
        shop.connect(spec, **settings)


@pytest.mark.parametrize(
    ("name", "module", "package"),
    [
        ("vertex", "google.auth.transport.requests", "google-auth"),
        ("bedrock", "botocore.session", "botocore"),
        ("foundry_anthropic", "azure.identity", "azure-identity"),
    ],
)
def test_a_missing_library_is_named_and_a_key_needs_none(
    shop, accounts, monkeypatch, name, module, package
):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(shop.RequestError, match=f"pip install '{package}"):
        shop.connect(f"{name}:m")
    assert "own-key" in repr(sent_by(shop, f"{name}:m", api_key="own-key").headers.raw)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@each_cloud
def test_a_fork_during_a_fetch_fetches_for_itself(shop, accounts, cloud, name):
    server = cloud(answer(name), answer(name))
    accounts.may_answer.clear()
    program = f"""
import os, sys, threading
from {shop.__name__} import connect
llm = connect("{name}:m", deadline=60)
threading.Thread(target=llm.send, args=({HELLO},)).start()
sys.stdin.readline()
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
llm.send({HELLO})
"""
    folder = Path(shop.__file__).parent.parent
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE) as process:
        for count in (1, 2):
            while len(accounts.asked) < count and process.poll() is None:
                time.sleep(0.01)
            process.stdin.close()
        accounts.may_answer.set()
    assert process.returncode == 0
    assert len(set(tokens(server))) == 2


@each_preset
def test_on_a_cloud_a_function_gives_a_bearer_token(shop, accounts, env, name):
    env(GOOGLE_CLOUD_PROJECT="shop")
    headers = sent_by(shop, f"{name}:m", api_key=lambda: "own").headers
    assert [(k, v) for k, v in headers.items() if "own" in v] == [
        ("authorization", "Bearer own")
    ]
    assert accounts.asked == []


def test_a_blocking_function_stays_off_the_event_loop(shop, cloud):
    cloud(answer("azure"))
    seen = []
    llm = shop.connect(
        "azure:m", api_key=lambda: seen.append(threading.current_thread()) or "k"
    )
    asyncio.run(llm.asend(HELLO))
    assert seen != [threading.current_thread()] and len(seen) == 1


@each_preset
def test_a_key_in_a_calls_headers_replaces_the_clouds(shop, accounts, cloud, name):
    server = cloud(answer(name))
    place = {"project": "shop"} if "vertex" in name else {}
    with shop.connect(f"{name}:m", **place) as llm:
        llm.send(HELLO, headers={"Authorization": "Bearer own"})
    assert (tokens(server), accounts.asked) == (["own"], [])


def test_on_vertex_a_calls_version_goes_in_the_body(shop, cloud):
    server = cloud(answer("vertex_anthropic"))
    with shop.connect("vertex_anthropic:m") as llm:
        llm.send(HELLO, headers={"Anthropic-Version": "vertex-2023-10-16"})
    assert server.received[0].body["anthropic_version"] == "vertex-2023-10-16"
    assert "anthropic-version" not in server.received[0].headers


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_waits_for_an_import_in_the_clouds_library(shop, cloud):
    server = cloud(answer("vertex"), answer("vertex"))
    program = f"""
import os, signal, sys, threading, time
from {shop.__name__} import connect
llm, importing = connect("vertex:m"), threading.Event()

def slow_down(event, arguments):
    # This module is imported by another, whose lock is held meanwhile.
    if event == "import" and arguments[0] == "google.oauth2.reauth":
        importing.set()
        time.sleep(0.2)

sys.addaudithook(slow_down)
threading.Thread(target=llm.send, args=({HELLO},)).start()
assert importing.wait(20)
if os.fork():
    sys.exit(os.wait()[1] != 0)
signal.alarm(10)
llm.send({HELLO})
"""
    folder = Path(shop.__file__).parent.parent
    subprocess.run([sys.executable, "-c", program], cwd=folder, check=True, timeout=60)
    assert len(server.received) == 2
