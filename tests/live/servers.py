"""Start real Ollama and llama.cpp servers on loopback, and run a command against them.

    python -m tests.live.servers              # runs the live tests
    python -m tests.live.servers COMMAND...   # with the servers' URLs in its environment

Needs micromamba and the `live` extra. The first run fetches about 1 GB into
$CODEGEN_LIVE_DIR, or the user's cache folder.
"""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import platformdirs

MODEL = "smol"
WEIGHTS = "HuggingFaceTB/SmolLM2-360M-Instruct"
# Each in its own prefix: together, Ollama would load llama.cpp's libraries and crash.
PACKAGES = {"ollama": "ollama=0.24.0=cpu*", "llama": "llama.cpp=9222=cpu*"}
FOLDER = Path(
    os.environ.get("CODEGEN_LIVE_DIR")
    or platformdirs.user_cache_dir("toolcall-codegen-live")
)

# The model was never taught to call tools, so its prompt opens with worked examples.
# It is small, and only reliable when they look much like the question.
EXAMPLES = [
    (
        "lookup_ticket",
        {"ticket_id": "TK552100987", "team": "billing"},
        "Look up ticket TK552100987 with team billing.",
        {"state": "closed"},
        "Ticket TK552100987 is closed.",
    ),
    (
        "lookup_parcel",
        {"parcel_id": "DE987654321", "depot": "ber"},
        "Look up parcel DE987654321 with depot ber.",
        {"state": "sorted"},
        "Parcel DE987654321 is sorted.",
    ),
]


def turn(role, text):
    return f"<|im_start|>{role}\n{text}<|im_end|>\n"


def call(name, arguments):
    return f'<tool_call>\n{{"name": "{name}", "arguments": {arguments}}}\n</tool_call>'


def result(text):
    return turn("user", f"<tool_response>{text}</tool_response>")


def examples():
    return "".join(
        turn("system", f"Tools: {name}( {' '.join(arguments)})")
        + turn("user", question)
        + turn("assistant", call(name, json.dumps(arguments)))
        + result(json.dumps(found))
        + turn("assistant", answer)
        for name, arguments, question, found, answer in EXAMPLES
    )


def ollama_template():
    fields = "{{ range .Function.Parameters.Required }} {{ . }}{{ end }}"
    tools = "Tools:{{ range .Tools }} {{ .Function.Name }}(" + fields + "){{ end }}"
    one_call = call("{{ .Function.Name }}", "{{ .Function.Arguments }}")
    calls = (
        "{{ if .ToolCalls }}{{ range .ToolCalls }}" + one_call + "{{ end }}{{ end }}"
    )
    return "".join(
        [
            "{{ if .Tools }}" + examples() + turn("system", tools) + "{{ end }}",
            '{{ range .Messages }}{{ if eq .Role "tool" }}' + result("{{ .Content }}"),
            "{{ else }}" + turn("{{ .Role }}", "{{ .Content }}" + calls),
            "{{ end }}{{ end }}<|im_start|>assistant\n",
        ]
    )


def llama_template():
    fields = (
        "{% for key in tool.function.parameters.required or [] %} {{ key }}{% endfor %}"
    )
    tools = (
        "Tools:{% for tool in tools %} {{ tool.function.name }}("
        + fields
        + "){% endfor %}"
    )
    one_call = call(
        "{{ each.function.name }}", "{{ each.function.arguments | tojson }}"
    )
    calls = "{% for each in message.tool_calls or [] %}" + one_call + "{% endfor %}"
    return "".join(
        [
            "{% if tools %}" + examples() + turn("system", tools) + "{% endif %}",
            '{% for message in messages %}{% if message.role == "tool" %}',
            result("{{ message.content }}") + "{% else %}",
            turn("{{ message.role }}", '{{ message.content or "" }}' + calls),
            "{% endif %}{% endfor %}",
            "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}",
        ]
    )


def install():
    FOLDER.mkdir(parents=True, exist_ok=True)
    for prefix, package in PACKAGES.items():
        if not (FOLDER / prefix / "bin").is_dir():
            create = ["micromamba", "create", "-qy", "-p", FOLDER / prefix]
            subprocess.run(
                [*create, "--override-channels", "-c", "conda-forge", package],
                check=True,
            )


def write_modelfile():
    from huggingface_hub import hf_hub_download

    settings = (
        "config",
        "generation_config",
        "tokenizer",
        "tokenizer_config",
        "special_tokens_map",
    )
    for name in ("model.safetensors", *(f"{each}.json" for each in settings)):
        hf_hub_download(WEIGHTS, name, local_dir=FOLDER / "weights")
    parameters = {"num_thread": 1, "temperature": 0, "num_predict": 128}
    lines = ["FROM ./weights", f'TEMPLATE """{ollama_template()}"""']
    lines += [f"PARAMETER {name} {value}" for name, value in parameters.items()]
    (FOLDER / "Modelfile").write_text("\n".join(lines))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def serving(name, command, environment, ready_url):
    log = FOLDER / f"{name}.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            command, env=environment, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 120
        while server.poll() is None and time.monotonic() < deadline:
            with (
                contextlib.suppress(OSError),
                urllib.request.urlopen(ready_url, timeout=5),
            ):
                break
            time.sleep(0.3)
        else:
            sys.exit(f"{name} did not start:\n{log.read_text()[-2000:]}")
        yield
    finally:
        server.terminate()
        server.wait()


def main(command):
    install()
    ollama_url, llama_port = f"http://127.0.0.1:{free_port()}", free_port()
    llama_url = f"http://127.0.0.1:{llama_port}"
    environment = {
        **os.environ,
        "HOME": str(FOLDER),
        "OLLAMA_HOST": ollama_url,
        "OLLAMA_MODELS": str(FOLDER / "store"),
        "OLLAMA_NO_CLOUD": "1",  # or it calls its vendor on starting
        "OMP_NUM_THREADS": "1",
        "MKL_NUM_THREADS": "1",
    }
    binary = FOLDER / "ollama/bin/ollama"

    def ollama(*arguments):
        return subprocess.run(
            [binary, *arguments],
            env=environment,
            cwd=FOLDER,
            capture_output=True,
            text=True,
        )

    with serving("ollama", [binary, "serve"], environment, f"{ollama_url}/api/version"):
        if ollama_template() not in ollama("show", "--template", MODEL).stdout:
            write_modelfile()
            ollama("create", MODEL, "-q", "q8_0", "-f", "Modelfile").check_returncode()
        shown = ollama("show", "--modelfile", MODEL).stdout.splitlines()
        weights = next(line[5:] for line in shown if line.startswith("FROM "))
        (FOLDER / "chat.jinja").write_text(llama_template())
        llama = [
            FOLDER / "llama/bin/llama-server",
            "--model",
            weights,
            "--alias",
            MODEL,
        ]
        llama += ["--chat-template-file", FOLDER / "chat.jinja", "--offline", "--no-ui"]
        llama += f"--host 127.0.0.1 --port {llama_port} -t 1 -np 1 -c 4096 --temp 0 -n 128".split()
        with serving("llama", llama, environment, f"{llama_url}/health"):
            urls = {"CODEGEN_OLLAMA_URL": ollama_url, "CODEGEN_LLAMA_URL": llama_url}
            return subprocess.run(command, env={**os.environ, **urls}).returncode


if __name__ == "__main__":
    sys.exit(
        main(sys.argv[1:] or [sys.executable, "-m", "pytest", Path(__file__).parent])
    )
