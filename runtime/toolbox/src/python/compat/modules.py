"""The modules that a script gets in place of monty's own."""

import functools
import itertools
import json
import math
import re
from typing import Any

from arithmetic import MATH
from iterators import ITERTOOLS
from patterns import RE


def dumps(obj: Any, *, default: Any = None, **options: Any) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return [plain(item) for item in value]
        return (
            value if default is None or value is None or isinstance(value, (str, int, float)) else plain(default(value))
        )

    try:
        return json.dumps(obj, **options)
    except TypeError:
        # monty has no `default`, and does not take a named tuple for a tuple.
        return json.dumps(plain(obj), **options)


def cache(function: Any) -> Any:
    results: dict[Any, Any] = {}

    def cached(*arguments: Any, **keywords: Any) -> Any:
        key = (arguments, tuple(keywords.items()), tuple([type(argument) for argument in arguments]))
        if key not in results:
            results[key] = function(*arguments, **keywords)
        return results[key]

    return cached


def lru_cache(maxsize: Any = 128) -> Any:
    return cache if maxsize is None or type(maxsize) is int else cache(maxsize)


# For each: monty's module, the names that are taken from it, and our own.
MODULES: dict[str, tuple[Any, str, dict[str, Any]]] = {
    "functools": (functools, "partial reduce", {"cache": cache, "lru_cache": lru_cache}),
    "itertools": (
        itertools,
        (
            "accumulate batched chain compress count cycle dropwhile filterfalse islice pairwise repeat starmap "
            "takewhile zip_longest"
        ),
        ITERTOOLS,
    ),
    "json": (json, "JSONDecodeError loads", {"dumps": dumps}),
    "math": (
        math,
        (
            "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh degrees e erf erfc exp exp2 expm1 fabs "
            "floor fmod frexp gamma inf isclose isfinite isinf isnan ldexp lgamma log log10 log1p log2 modf nan "
            "nextafter pi radians remainder sin sinh tan tanh tau trunc ulp"
        ),
        MATH,
    ),
    "re": (re, "A ASCII DOTALL I IGNORECASE M MULTILINE Match NOFLAG PatternError S error escape", RE),
}


class Module:
    pass


def syntax_import(name: str) -> Module:
    native, taken, own = MODULES[name]
    module = Module()
    for attribute in taken.split():
        setattr(module, attribute, getattr(native, attribute))
    for attribute, value in own.items():
        setattr(module, attribute, value)
    return module
