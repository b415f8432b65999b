"""What the other parts of the prelude share: refusals, lazy iterators and the table of methods."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

DONE: Any = ["done"]
METHODS: dict[tuple[Any, str], Any] = {}
CLASS_METHODS: dict[tuple[Any, str], Any] = {}


def refuse(what: str, instead: str) -> NoReturn:
    raise NotImplementedError(f"The embedded interpreter has no {what}. {instead}")


def method(name: str, *kinds: Any, table: Any = METHODS) -> Callable[[Any], Any]:
    """Has `value.name` mean the decorated function, for values of these types."""

    def register(function: Any) -> Any:
        for kind in kinds:
            table[kind, name] = function
        return function

    return register


class Lazy:
    """An iterator over what `advance` returns, up to DONE."""

    def __init__(self, advance: Callable[[], Any]) -> None:
        self.advance = advance

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        item = self.advance()
        if item is DONE:
            raise StopIteration
        return item

    def __repr__(self) -> str:
        return "<iterator object>"


def reader(iterable: Any) -> Any:
    """A function that returns the next item, or DONE. Unlike `__next__`, it can wait for a tool."""
    return iterable.advance if type(iterable) is Lazy else partial(next, iter(iterable), DONE)


def syntax_generator(source: Any, step: Callable[[Any], Any]) -> Any:
    """For each item of `source` in turn, the items of `step(item)`."""
    outer = reader(source)
    inner = reader(())

    def advance() -> Any:
        nonlocal inner
        while True:
            found = inner()
            if found is not DONE:
                return found
            item = outer()
            if item is DONE:
                return DONE
            inner = reader(step(item))

    return Lazy(advance)


def syntax_caught(error: BaseException) -> None:
    """Shows the interpreter an exception that the script is about to handle. A refusal is raised again."""
    print(f"\0caught\0{type(error).__name__}: {error}", end="")
