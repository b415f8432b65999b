"""Our client, in the `tooldef` gateway, against the reference "everything" server on both transports."""

import asyncio
import json
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness import LOOPBACK, PATIENCE, PEERS, TOOLDEF, free_port, server
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult, ImageContent
from python_sdk import text

EVERYTHING = str(PEERS / "@modelcontextprotocol/server-everything/dist/index.js")


async def use(client: Client, prefix: str) -> None:
    steps: list[float] = []

    async def on_progress(progress: float, total: float | None, message: str | None) -> None:
        steps.append(progress)

    assert text(await client.call_tool(f"{prefix}_echo", {"message": "hi"})) == "Echo: hi"
    assert "is 5" in text(await client.call_tool(f"{prefix}_get-sum", {"a": "2", "b": 3})), "repaired on the way"
    assert "not run" in text(await client.call_tool(f"{prefix}_get-sum", {"a": 2})), "refused before it is sent"
    image = await client.call_tool(f"{prefix}_get-tiny-image")
    assert any(isinstance(block, ImageContent) for block in image.content)
    weather = await client.call_tool(f"{prefix}_get-structured-content", {"location": "Chicago"})
    assert "temperature" in weather.structured_content
    assert "[Resource demo://" in text(await client.call_tool(f"{prefix}_get-resource-links", {"count": 2}))
    long = f"{prefix}_trigger-long-running-operation"
    assert not (await client.call_tool(long, {"duration": 0.3, "steps": 3}, progress_callback=on_progress)).is_error
    assert steps[:2] == [1, 2], steps
    research = await client.call_tool(f"{prefix}_simulate-research-query", {"topic": "python", "ambiguous": True})
    assert "python (snake)" in text(research), "a task of 2025-11-25, with a question midway"


async def answer(context: Any, params: Any) -> ElicitResult:
    return ElicitResult(action="accept", content={"interpretation": "snake"})


async def main(folder: Path) -> None:
    port = free_port()
    config = folder / "tooldef.toml"
    config.write_text(f"""
        servers.stdio = {{ command = "node", args = [{json.dumps(EVERYTHING)}, "stdio"] }}
        servers.http = {{ url = "http://127.0.0.1:{port}/mcp" }}
    """)
    command = ["node", "--require", LOOPBACK, EVERYTHING, "streamableHttp"]
    gateway = StdioServerParameters(command=TOOLDEF, args=["serve", "--config", str(config)])
    with ExitStack() as upstream:
        upstream.enter_context(server(port, *command, env={"PORT": str(port)}))
        check = await asyncio.create_subprocess_exec(TOOLDEF, "check", "--config", config, stdout=subprocess.PIPE)
        report, _ = await check.communicate()
        assert check.returncode == 0, f"every format takes its tools: {report.decode()}"

        async with Client(gateway, elicitation_callback=answer, read_timeout_seconds=PATIENCE) as client:
            await asyncio.gather(use(client, "stdio"), use(client, "http"))
            upstream.close()
            assert (await client.call_tool("http_echo", {"message": "down"})).is_error
            upstream.enter_context(server(port, *command, env={"PORT": str(port)}))
            assert text(await client.call_tool("http_echo", {"message": "back"})) == "Echo: back"
    print("everything: passed over stdio and HTTP, and after a restart")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
