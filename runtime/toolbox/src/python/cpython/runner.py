"""The child's side of `protocol.rs`, for CPython. It runs in the sandbox, and the host does not trust it."""

from __future__ import annotations

import ast
import builtins
import ctypes
import io
import json
import linecache
import os
import resource
import sys
import threading
import traceback
import types
from typing import Any

SCRIPT = "script.py"
# What the interpreter has mapped before a script starts, about.
BASE_BYTES = 32 << 20
SHOWN_FRAMES = 8
FRAME_BYTES = 600

greeting, system_call_filter, max_line_bytes = sys.argv[1:]
from_host, to_host = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
turn = threading.RLock()


def filter_system_calls(code: bytes) -> None:
    class Program(ctypes.Structure):
        _fields_ = (("length", ctypes.c_ushort), ("code", ctypes.c_char_p))

    set_seccomp, mode_filter = 22, ctypes.c_ulong(2)
    if ctypes.CDLL(None, use_errno=True).prctl(set_seccomp, mode_filter, ctypes.byref(Program(len(code) // 8, code))):
        raise OSError(ctypes.get_errno(), "system calls cannot be filtered")


def limit(kind: int, wanted: int) -> None:
    present = resource.getrlimit(kind)[0]
    lowest = min(wanted, sys.maxsize if present == resource.RLIM_INFINITY else present)
    resource.setrlimit(kind, (lowest, lowest))


def send(report: dict[str, Any]) -> None:
    with turn:
        to_host.write(json.dumps(report, ensure_ascii=False).encode(errors="replace") + b"\n")
        to_host.flush()


def cut(text: str, most: int) -> str:
    whole = text.encode(errors="replace")
    kept = whole[:most].decode(errors="ignore")
    return text if len(whole) <= most else f"{kept}\n(Cut after {len(kept.encode())} of {len(whole)} bytes.)"


class Printer(io.RawIOBase):
    """Sends text at once, so that it is not lost if the script is then killed."""

    name = "<stdout>"

    def __init__(self, room: int) -> None:
        self.room = room

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        whole = bytes(data)
        if whole and self.room >= len(whole):
            send({"Printed": whole.decode(errors="replace")})
        elif whole and self.room >= 0:
            send({"Printed": whole[: self.room].decode(errors="ignore") + "\n(Cut: the script printed more.)\n"})
        self.room -= len(whole)
        return len(whole)


def as_list(value: Any) -> list[Any]:
    if not isinstance(value, (set, frozenset)):
        raise TypeError(f"{value!r:.60}; pass only strings, finite numbers, booleans, None, lists and dicts")
    return list(value)


def tool(index: int, name: str, keys: dict[str, str]) -> Any:
    def call(*values: Any, **named: Any) -> Any:
        if len(values) > len(keys):
            raise TypeError(f"{name}() takes {len(keys)} positional arguments, but {len(values)} were given")
        members = dict(zip(keys.values(), values))
        for parameter, value in named.items():
            if keys.get(parameter, parameter) in members:
                raise TypeError(f"{name}() got multiple values for argument '{parameter}'")
            members[keys.get(parameter, parameter)] = value
        try:
            arguments = json.dumps(members, allow_nan=False, ensure_ascii=False, default=as_list).encode()
        except (TypeError, ValueError) as error:
            raise TypeError(f"{name}() cannot be given {error}") from None
        # Quoting it for the line at most doubles it.
        if len(arguments) > int(max_line_bytes) // 2 - 64:
            raise TypeError(f"{name}() cannot be given {len(arguments)} bytes of arguments")
        with turn:
            send({"Call": [index, arguments.decode()]})
            ((kind, content),) = json.loads(from_host.readline()).items()
        if kind == "Error":
            raise RuntimeError(f"{name}(): {content}")
        return json.loads(content) if kind == "Json" else content

    return call


def refuse_import(name: str, *_: Any) -> None:
    raise ImportError(f"`{name}` is not available. No modules are; use built-in functions and methods.")


def run(job: dict[str, Any]) -> str:
    """The `repr` of the last expression, or nothing for `None`."""
    main = types.ModuleType("__main__")
    names = vars(main)
    names["__builtins__"] = {**vars(builtins), "exit": sys.exit, "quit": sys.exit}
    if not job["imports"]:
        names["__builtins__"]["__import__"] = refuse_import
    for index, function in enumerate(job["functions"]):
        keys = {parameter["name"]: parameter["key"] for parameter in function["parameters"]}
        names[function["name"]] = tool(index, function["name"], keys)
    sys.modules["__runner__"], sys.modules["__main__"] = sys.modules["__main__"], main

    linecache.cache[SCRIPT] = (0, None, [f"{line}\n" for line in job["code"].split("\n")], SCRIPT)
    tree = ast.parse(job["code"], SCRIPT)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, SCRIPT, "exec", dont_inherit=True), names)  # noqa: S102
    if not isinstance(last, ast.Expr):
        return ""
    value = eval(compile(ast.Expression(last.value), SCRIPT, "eval", dont_inherit=True), names)
    return "" if value is None else repr(value)


def describe(error: BaseException, most: int) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == SCRIPT]
    lines = [cut(frame.rstrip(), FRAME_BYTES) for frame in traceback.format_list(frames[-SHOWN_FRAMES:])]
    summary = "".join(traceback.format_exception_only(type(error), error)).rstrip()
    heading = ["Traceback (most recent call last):"] if lines else []
    return "\n".join([*heading, *lines, cut(summary, max(most, FRAME_BYTES))])


def serve() -> None:
    filter_system_calls(bytes.fromhex(system_call_filter))
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    to_host.write(f"{greeting}\n".encode())
    to_host.flush()
    line = from_host.readline()
    if not line:
        return
    job = json.loads(line)
    most = job["max_output_bytes"]
    limit(resource.RLIMIT_AS, BASE_BYTES + job["max_memory_bytes"])
    limit(resource.RLIMIT_CORE, 0)
    limit(resource.RLIMIT_NOFILE, 64)
    printer: Any = Printer(most)
    sys.stdout = sys.stderr = io.TextIOWrapper(printer, "utf-8", "backslashreplace", write_through=True)
    sys.argv = [SCRIPT]
    # Given back if memory runs out, so that there is enough to say so.
    reserve = bytearray(4 << 20)
    try:
        ending = {"Finished": cut(run(job), most)}
        # As at the end of any program: waits for threads, and tells pools to finish.
        vars(threading)["_shutdown"]()
    except BaseException as error:  # noqa: BLE001
        del reserve
        is_done = isinstance(error, SystemExit) and not error.code
        ending = {"Finished": ""} if is_done else {"Raised": describe(error, most)}
    send(ending)


serve()
