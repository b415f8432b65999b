"""Reads a JSON list of scripts, and writes for each what it prints, or `!` and the name of what it raises."""

import contextlib
import io
import json
import re
import sys


def outcome(script: str) -> str:
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            exec(script, {"__name__": "__main__"})  # noqa: S102
    except re.error:
        return "!re.PatternError"
    except Exception as error:  # noqa: BLE001
        return f"!{type(error).__name__}"
    return printed.getvalue()


print(json.dumps([outcome(script) for script in json.load(sys.stdin)]))
