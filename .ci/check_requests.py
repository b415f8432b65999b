#!/usr/bin/env python3
"""Check whole request bodies: their arrays with check_wire.py, their other members against the SDKs' types.

Usage: check_requests.py FOLDER   (FOLDER holds API/*.json for each API)
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import check_wire
from pydantic import TypeAdapter, ValidationError
from typing_extensions import get_type_hints

APIS = {  # the key of the messages, and the SDK's type of a body
    "openai": ("messages", "openai.types.chat.completion_create_params", "CompletionCreateParamsBase"),
    "openai-responses": ("input", "openai.types.responses.response_create_params", "ResponseCreateParamsBase"),
    "anthropic": ("messages", "anthropic.types.message_create_params", "MessageCreateParamsBase"),
    "gemini": ("contents", "google.genai.types", ""),
}
GEMINI = {"systemInstruction": "Content", "toolConfig": "ToolConfig", "generationConfig": "GenerationConfig"}


def member_faults(api: str, members: dict[str, Any]) -> Iterator[str]:
    _, module, body_type = APIS[api]
    sdk = import_module(module)
    if body_type:
        types = {"stream": bool, **get_type_hints(getattr(sdk, body_type))}
    else:
        types = {key: getattr(sdk, name) for key, name in GEMINI.items()}
    for key, value in members.items():
        try:
            TypeAdapter(types[key]).validate_python(value)
        except (KeyError, ValidationError) as error:
            yield f"{key}: {error!r}"


def passes(api: str, body: dict[str, Any], scratch: Path) -> bool:
    arrays = {"messages": body.pop(APIS[api][0]), "tools": body.pop("tools", None)}
    faults = list(member_faults(api, body))
    sys.stdout.writelines(f"{fault}\n" for fault in faults)
    for kind, array in arrays.items():
        scratch.write_text(json.dumps(array))
        if array is not None and check_wire.main([api, kind, str(scratch)]):
            faults.append(kind)
    return not faults


def main(folder: Path) -> int:
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        for api in APIS:
            files = sorted((folder / api).glob("*.json"))
            # Otherwise a check that sees nothing would pass.
            if not files or not list(member_faults(api, {"no_such_member": 1})):
                failed.append(f"{api}: nothing was checked")
            failed += [
                str(file) for file in files if not passes(api, json.loads(file.read_bytes()), Path(scratch, "a"))
            ]
            print(f"{api}: {len(files)} requests")
    sys.stdout.writelines(f"failed: {name}\n" for name in failed)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
