"""The Python SDK's client against our server, on both transports and both revisions."""

import asyncio
from typing import Any

from harness import FIXTURE, PATIENCE, fixture
from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult, ElicitResult, ImageContent, TextContent


def text(result: CallToolResult) -> str:
    block = result.content[0]
    assert isinstance(block, TextContent), result
    return block.text


async def use(server: str | StdioServerParameters, mode: str, revision: str) -> None:
    questions: list[str] = []
    steps: list[float] = []

    async def answer(context: Any, params: Any) -> ElicitResult:
        questions.append(params.message)
        if '"amount":5' in params.message:
            return ElicitResult(action="accept", content={"ok": True})
        return ElicitResult(action="decline")

    async def on_progress(progress: float, total: float | None, message: str | None) -> None:
        steps.append(progress)

    async with Client(server, mode=mode, elicitation_callback=answer, read_timeout_seconds=PATIENCE) as client:
        assert client.protocol_version == revision, client.protocol_version
        add = next(tool for tool in (await client.list_tools()).tools if tool.name == "add")
        assert add.annotations and add.annotations.read_only_hint and add.output_schema

        # The SDK checks structured content against the output schema.
        assert (await client.call_tool("add", {"a": 2, "b": 3})).structured_content == {"sum": 5}
        assert (await client.call_tool("add", {"a": "many"})).is_error
        awkward = {"region": "nörth", "n": 10**30 + 1}
        assert (await client.call_tool("echo", awkward)).structured_content == awkward
        assert isinstance((await client.call_tool("picture")).content[1], ImageContent)
        assert text(await client.call_tool("count", progress_callback=on_progress)) == "[1,2,3]"

        assert text(await client.call_tool("refund", {"amount": 5})) == "Refunded 5."
        assert "the user said no" in text(await client.call_tool("refund", {"amount": 6}))
        assert len(questions) == 2 and steps == [1, 2, 3], (questions, steps)

    async with Client(server, mode=mode, read_timeout_seconds=PATIENCE) as client:
        assert "cannot ask" in text(await client.call_tool("refund", {"amount": 5}))


def main() -> None:
    with fixture() as url:
        servers: list[str | StdioServerParameters] = [url, StdioServerParameters(command=FIXTURE, args=["serve"])]
        for server in servers:
            asyncio.run(use(server, "auto", "2026-07-28"))
            asyncio.run(use(server, "legacy", "2025-11-25"))
    print("python_sdk: passed over HTTP and stdio, on both revisions")


if __name__ == "__main__":
    main()
