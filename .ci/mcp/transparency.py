"""The official servers give a client the same through the gateway as they do directly."""

import asyncio
import json
import tempfile
from pathlib import Path
from typing import Any

from harness import PATIENCE, PEERS, TOOLDEF
from mcp import Client, StdioServerParameters
from mcp.types import AudioContent, CallToolResult, ImageContent, TextContent

Calls = list[tuple[str, dict[str, Any]]]


def essence(result: CallToolResult) -> dict[str, Any]:
    """The gateway joins the blocks of text, and may write JSON without white space."""
    text = "\n".join(block.text for block in result.content if isinstance(block, TextContent))
    media = [(it.mime_type, it.data) for it in result.content if isinstance(it, ImageContent | AudioContent)]
    repeats = text.startswith("{") and json.loads(text) == result.structured_content
    return {"text": repeats or text, "media": media, "value": result.structured_content, "error": bool(result.is_error)}


async def compare(folder: Path, package: str, argument: str, calls: Calls) -> None:
    args = [str(PEERS / "@modelcontextprotocol" / package / "dist/index.js"), argument]
    config = folder / "tooldef.toml"
    config.write_text(f'servers.it = {{ command = "node", args = {json.dumps(args)}, prefix = "" }}')
    server = StdioServerParameters(command="node", args=args)
    gateway = StdioServerParameters(command=TOOLDEF, args=["serve", "--config", str(config)])
    async with (
        Client(server, read_timeout_seconds=PATIENCE) as direct,
        Client(gateway, read_timeout_seconds=PATIENCE) as through,
    ):
        theirs, ours = [{it.name: it for it in (await client.list_tools()).tools} for client in (direct, through)]
        assert theirs.keys() <= ours.keys(), theirs.keys() - ours.keys()
        for name in theirs:
            for part in ("description", "input_schema", "output_schema", "meta"):
                assert getattr(ours[name], part) == getattr(theirs[name], part), (name, part, ours[name])
        assert (direct.instructions or "") in (through.instructions or "")
        for name, arguments in calls:
            expected, got = [essence(await client.call_tool(name, arguments)) for client in (direct, through)]
            assert got == expected, (name, str(got)[:500], str(expected)[:500])


async def main(folder: Path) -> None:
    note, picture = folder / "note.txt", folder / "picture.png"
    note.write_text('Zoë said "hi" \\ 🎉\nand left.\n')
    picture.write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 580)
    files: Calls = [
        ("read_text_file", {"path": str(note)}),
        ("read_text_file", {"path": str(folder / "absent")}),
        ("read_media_file", {"path": str(picture)}),
        ("list_directory", {"path": str(folder)}),
        ("directory_tree", {"path": str(folder)}),
        ("write_file", {"path": str(folder / "new.txt"), "content": "New."}),
    ]
    await compare(folder, "server-filesystem", str(folder), files)
    everything: Calls = [
        ("echo", {"message": 'a "b"\nc'}),
        ("get-sum", {"a": 2, "b": 3}),
        ("get-tiny-image", {}),
        ("get-structured-content", {"location": "Chicago"}),
        ("get-annotated-message", {"messageType": "success", "includeImage": True}),
    ]
    await compare(folder, "server-everything", "stdio", everything)
    print(f"transparency: {len(files + everything)} calls are the same through the gateway")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder).resolve()))
