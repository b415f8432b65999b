"""The built-in iterators, which monty makes as lists, and the missing part of `itertools`."""

import itertools
from typing import Any

from core import DONE, Lazy, reader, syntax_generator


def builtin_zip(*iterables: Any, strict: bool = False) -> Any:
    readers = [reader(iterable) for iterable in iterables]

    def advance() -> Any:
        items: list[Any] = []
        for read in readers:
            item = read()
            if item is not DONE:
                items.append(item)
            elif strict and (items or [other for other in readers[1:] if other() is not DONE]):
                raise ValueError("zip() arguments differ in length")
            else:
                return DONE
        return tuple(items) if items else DONE

    return Lazy(advance)


def builtin_enumerate(iterable: Any, start: int = 0) -> Any:
    read = reader(iterable)
    numbers = itertools.count(start + 0)

    def advance() -> Any:
        item = read()
        return DONE if item is DONE else (next(numbers), item)

    return Lazy(advance)


def builtin_map(function: Any, first: Any, /, *others: Any) -> Any:
    read = reader(builtin_zip(first, *others) if others else first)

    def advance() -> Any:
        item = read()
        return DONE if item is DONE else function(*item) if others else function(item)

    return Lazy(advance)


def builtin_filter(test: Any, iterable: Any, /) -> Any:
    return syntax_generator(iterable, lambda item: [item] if (item if test is None else test(item)) else [])


def builtin_reversed(items: Any, /) -> Any:
    if type(items) is list:
        return syntax_generator(range(len(items) - 1, -1, -1), lambda at: items[at : at + 1])
    return Lazy(reader(items[::-1] if type(items) is range else reversed(items)))


def builtin_next(iterator: Any, default: Any = DONE, /) -> Any:
    item = iterator.advance() if type(iterator) is Lazy else next(iterator, DONE)
    if item is DONE and default is DONE:
        raise StopIteration
    return default if item is DONE else item


def builtin_any(iterable: Any, /) -> bool:
    return finds(iterable, True) if type(iterable) is Lazy else any(iterable)


def builtin_all(iterable: Any, /) -> bool:
    return not finds(iterable, False) if type(iterable) is Lazy else all(iterable)


def finds(items: Lazy, truth: bool) -> bool:
    while True:
        item = items.advance()
        if item is DONE or bool(item) is truth:
            return item is not DONE


def selections(size: int, choices: Any, pool: Any, chosen: tuple[int, ...] = ()) -> Any:
    """Tuples from `pool(position)`. `choices(chosen)` gives the indexes that may follow those chosen."""
    if size < 0:
        raise ValueError("r must be non-negative")
    if len(chosen) == size:
        return iter([tuple([pool(position)[chosen[position]] for position in range(size)])])
    return syntax_generator(choices(chosen), lambda at: selections(size, choices, pool, (*chosen, at)))


def product(*iterables: Any, repeat: int = 1) -> Any:
    pools = [tuple(iterable) for iterable in iterables] * repeat
    return selections(len(pools), lambda chosen: range(len(pools[len(chosen)])), lambda position: pools[position])


def permutations(iterable: Any, r: int | None = None) -> Any:
    pool = tuple(iterable)
    size = len(pool) if r is None else r
    return selections(size, lambda chosen: [at for at in range(len(pool)) if at not in chosen], lambda _: pool)


def combinations(iterable: Any, r: int) -> Any:
    pool = tuple(iterable)
    last = len(pool) - r
    return selections(r, lambda chosen: range(chosen[-1] + 1 if chosen else 0, last + len(chosen) + 1), lambda _: pool)


def combinations_with_replacement(iterable: Any, r: int) -> Any:
    pool = tuple(iterable)
    return selections(r, lambda chosen: range(chosen[-1] if chosen else 0, len(pool)), lambda _: pool)


class Groups:
    """The state of `groupby`. A group can be read only until the next one is asked for."""

    def __init__(self, iterable: Any, key: Any) -> None:
        self.read = reader(iterable)
        self.key = key
        self.ahead: Any = None
        self.current: Any = None

    def peek(self) -> Any:
        if self.ahead is None:
            item = self.read()
            self.ahead = DONE if item is DONE else (item if self.key is None else self.key(item), item)
        return self.ahead

    def member(self, group: Any) -> Any:
        if group is not self.current or group is None or self.peek() is DONE or self.ahead[0] != group[0]:
            return DONE
        item = self.ahead[1]
        self.ahead = None
        return item

    def advance(self) -> Any:
        while self.member(self.current) is not DONE:
            pass
        if self.peek() is DONE:
            return DONE
        group = self.current = [self.ahead[0]]
        return group[0], Lazy(lambda: self.member(group))


ITERTOOLS = {
    "product": product,
    "permutations": permutations,
    "combinations": combinations,
    "combinations_with_replacement": combinations_with_replacement,
    "groupby": lambda iterable, key=None: Lazy(Groups(iterable, key).advance),
}
