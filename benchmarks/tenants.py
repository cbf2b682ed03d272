"""`python -m benchmarks.tenants`: compile 20 real tools for each of 1,000 tenants."""

import gc
import json
import resource
import statistics
import time

import click

import codegen
import generated
from generated.providers import openai_responses

from .inputs import corpus


@click.command()
@click.option("--tenants", default=1000, type=click.IntRange(10))
def main(tenants: int) -> None:
    """Each tenant has names and a pattern of its own, and sends one request."""
    real = json.loads(corpus("tools/github.json").read_bytes())["tools"][:19]
    seconds, peaks = [], []
    for tenant in range(tenants):
        schema = {"properties": {f"id_{tenant}": {"pattern": f"^T{tenant}-[0-9]+$"}}}
        specs = [{**each, "name": f"t{tenant}_{each['name']}"} for each in real]
        specs.append({"name": "own", "parameters": schema})
        started = time.process_time()
        tools = codegen.compile_tools(specs, generated)
        seconds.append(time.process_time() - started)
        openai_responses.build_request("m", [{"role": "user", "content": "Hi"}], tools)
        if tenant + 1 in (tenants // 10, tenants // 2, tenants):
            gc.collect()
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
    click.echo(f"20 tools for all providers: {statistics.median(seconds) * 1e3:.0f} ms")
    click.echo(f"Peak memory in MB after a tenth, a half and all: {peaks}")


if __name__ == "__main__":
    main()
