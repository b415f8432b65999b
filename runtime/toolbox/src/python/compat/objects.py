"""Methods as values, the methods of `str` that differ, subscripts, and formatting."""

import itertools
import re
import unicodedata
from collections import Counter, deque
from datetime import date, time, timedelta
from functools import partial
from typing import Any

from arithmetic import real
from core import CLASS_METHODS, DONE, METHODS, Lazy, method, refuse, syntax_generator
from dates import span, strftime

BUILT_IN = (str, bytes, int, float, list, tuple, dict, set, frozenset, deque, date, time, timedelta, re.Match)
# In monty, `type` itself is only a function.
CLASS = type(int)
LINE_BREAK = r"\r\n|[\n\r\x0b\x0c\x1c-\x1e\x{85}\x{2028}\x{2029}]"


def syntax_method(target: Any, name: str, call: Any) -> Any:
    """`target.name`. monty has a built-in method only in a call, which `call(target, ..)` makes."""
    kind = type(target)
    if (kind, name) in METHODS:
        return partial(METHODS[kind, name], target)
    if isinstance(target, BUILT_IN) and not hasattr(target, name):
        return partial(call, target)
    if kind is CLASS and (target in BUILT_IN or (target, name) in METHODS or (target, name) in CLASS_METHODS):
        return CLASS_METHODS.get((target, name)) or METHODS.get((target, name), call)
    if target is itertools.chain and name == "from_iterable":
        return from_iterable
    return getattr(target, name)


@method("from_iterable")
def from_iterable(iterables: Any) -> Any:
    return syntax_generator(iterables, lambda iterable: iterable)


def builtin_hasattr(target: Any, name: str, /) -> bool:
    if hasattr(target, name):
        return True
    if name[:2] == "__" or (isinstance(target, BUILT_IN) and name[:1] != "_" and not is_record(target)):
        refuse("hasattr() or getattr() for built-in methods", "Test the type with isinstance().")
    return False


def is_record(target: Any) -> bool:
    return isinstance(target, tuple) and type(target) is not tuple


def builtin_getattr(target: Any, name: str, /, *default: Any) -> Any:
    return getattr(target, name) if not default or builtin_hasattr(target, name) else default[0]


def builtin_callable(value: Any, /) -> bool:
    return type(value) in (CLASS, type(len), type(builtin_callable), partial)


def syntax_construct(kind: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if kind is timedelta:
        return span(*arguments, **keywords)
    if kind is float and not keywords:
        return float(*[real(argument) for argument in arguments])
    return kind(*arguments, **keywords)


def syntax_slice(start: Any, stop: Any, step: Any) -> slice:
    return slice(start, stop, step)


def syntax_assign_slice(values: Any, target: Any, part: slice) -> None:
    if type(target) is not list:
        raise TypeError(f"'{type(target).__name__}' object does not support slice assignment")
    values = list(values)
    indexes = range(len(target))[part]
    if part.step in (None, 1):
        start = len(target[: part.start or 0])
        whole = target[:start] + values + target[start + len(indexes) :]
        target.clear()
        target.extend(whole)
    else:
        for at, value in zip(indexes, values, strict=True):
            target[at] = value


def syntax_delete(target: Any, key: Any) -> None:
    if type(target) is Counter:
        target.pop(key, None)
    elif type(target) is list and type(key) is slice:
        for at in sorted(range(len(target))[key], reverse=True):
            target.pop(at)
    elif isinstance(target, (list, dict)):
        target.pop(key)
    else:
        refuse(f"`del` for a {type(target).__name__}", "Build a new one without the item.")


def builtin_format(value: Any, format_spec: str = "", /) -> str:
    if format_spec and isinstance(value, (date, time)):
        return str(strftime(value, format_spec))
    if format_spec and not isinstance(value, (str, int, float)):
        raise TypeError(f"unsupported format string passed to {type(value).__name__}.__format__")
    return f"{value:{format_spec}}"


def syntax_format(value: Any, spec: str) -> str:
    return builtin_format(value, spec)


@method("format", str)
def format_fields(text: str, /, *values: Any, **named: Any) -> str:
    if "%" in text and re.search(r"\{[^}]*%[fzZ]", text):
        refuse("%f, %z or %Z in str.format()", "Use an f-string or strftime().")
    return text.format(*values, **named)


def add_each(iterable: Any, add: Any) -> None:
    """monty reads a generator to its end before it adds anything, which the generator might look for."""
    item = iterable.advance()
    while item is not DONE:
        add(item)
        item = iterable.advance()


@method("extend", list)
def extend(target: list[Any], iterable: Any, /) -> None:
    if type(iterable) is Lazy:
        add_each(iterable, lambda item: target.append(item))
    else:
        target.extend(iterable)


@method("update", set)
def update(target: set[Any], /, *iterables: Any) -> None:
    for iterable in iterables:
        if type(iterable) is Lazy:
            add_each(iterable, lambda item: target.add(item))
        else:
            target.update(iterable)


@method("splitlines", str)
def splitlines(text: str, keepends: bool = False) -> list[str]:
    lines = re.split(LINE_BREAK, text)
    ends = re.findall(LINE_BREAK, text) if keepends else []
    whole = [line + end for line, end in zip(lines, ends)] if keepends else lines[:-1]
    return whole + [lines[-1]] if lines[-1] else whole


@method("center", str)
def center(text: str, width: int, fill: str = " ", /) -> str:
    room = max(width - len(text), 0)
    return text.rjust(len(text) + (room + width % 2) // 2, fill).ljust(width, fill)


@method("casefold", str)
def casefold(text: str) -> str:
    folded = text.lower().replace("ß", "ss").replace("ς", "σ")
    if not folded.isascii() and [letter for letter in folded if letter.upper().lower() != letter]:
        refuse("casefold() for this text", "Use lower().")
    return folded


def is_among(text: str, categories: str) -> bool:
    return text.isascii() or all(unicodedata.category(letter)[0] in categories for letter in text)


@method("isalpha", str)
def isalpha(text: str) -> bool:
    return text.isalpha() and is_among(text, "L")


@method("isalnum", str)
def isalnum(text: str) -> bool:
    return text.isalnum() and is_among(text, "LN")
