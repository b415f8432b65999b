"""Operators and number functions that monty rounds otherwise than CPython, or lacks for some types."""

import math
from collections import deque
from datetime import timedelta
from functools import reduce
from typing import Any

from core import Lazy, method, refuse

# Integers up to this size are exact as floats.
EXACT = 2**53
REALS = (int, float)
CONTAINERS = (set, dict, list, deque)


def syntax_operand(value: Any) -> Any:
    """monty's `+` takes neither a bool for a number nor an iterator to extend a list."""
    return int(value) if type(value) is bool else list(value) if type(value) is Lazy else value


@method("bit_length", int)
def bit_length(number: int) -> int:
    return len(bin(abs(number))) - 2 if number else 0


@method("is_integer", float)
def is_integer(number: float) -> bool:
    return math.isfinite(number) and number == math.floor(number)


def quotient(top: int, bottom: int) -> float:
    """The float nearest to the fraction."""
    shift = 60 - bit_length(top) + bit_length(bottom)
    whole, rest = divmod(abs(top) << max(shift, 0), abs(bottom) << max(-shift, 0))
    size = math.ldexp(float(whole | 1 if rest else whole), -shift)
    return -size if (top < 0) != (bottom < 0) else size


def real(number: Any) -> Any:
    return quotient(number, 1) if type(number) is int and abs(number) > EXACT else number


def fraction(number: Any) -> tuple[int, int]:
    if type(number) is not float:
        return syntax_operand(number), 1
    mantissa, exponent = math.frexp(number)
    return int(mantissa * EXACT) << max(exponent - 53, 0), 1 << max(53 - exponent, 0)


def exact_sum(fractions: list[tuple[int, int]]) -> tuple[int, int]:
    """The sum of fractions over powers of two."""
    bottom = max([1] + [below for _, below in fractions])
    return sum([above * (bottom // below) for above, below in fractions]), bottom


def nearest(top: int, bottom: int) -> int:
    """The integer nearest to the fraction, or the even one of two."""
    whole, rest = divmod(2 * top + bottom, 2 * bottom)
    return whole - 1 if rest == 0 and whole % 2 else whole


def microseconds(span: timedelta) -> int:
    return (span.days * 86400 + span.seconds) * 10**6 + span.microseconds


def syntax_divide(left: Any, right: Any) -> Any:
    if type(left) is int and type(right) is int and right and not (abs(left) <= EXACT and abs(right) <= EXACT):
        return quotient(left, right)
    if type(left) is timedelta and type(right) is timedelta:
        return syntax_divide(microseconds(left), microseconds(right))
    return left / right


def syntax_floor_divide(left: Any, right: Any) -> Any:
    if type(left) is int and type(right) is int:
        return left // right
    if type(left) is timedelta and type(right) is timedelta:
        return microseconds(left) // microseconds(right)
    if type(left) is not float and type(right) is not float:
        return syntax_operand(left) // syntax_operand(right)
    left = real(syntax_operand(left))
    right = real(syntax_operand(right))
    if math.isinf(left) and right:
        return math.nan
    if math.isinf(right):
        return -1.0 if left and (left < 0) != (right < 0) else left / right
    whole = (left - left % right) / right
    return math.copysign(float(round(whole)) if abs(whole) < EXACT else whole, left / right)


def syntax_power(base: Any, exponent: Any) -> Any:
    if not (isinstance(base, REALS) and isinstance(exponent, REALS)) or base == 0:
        return base**exponent
    if type(base) is not float and type(exponent) is not float and exponent >= 0:
        return base**exponent
    if base < 0 and type(exponent) is float and math.isfinite(exponent) and not is_integer(exponent):
        refuse("complex numbers, which a negative number to a fractional power is", "Raise its abs().")
    # To an integer, monty multiplies, and the rounding adds up.
    power = (real(base) * 1.0) ** (real(exponent) * 1.0)
    if math.isinf(power) and math.isfinite(real(base)) and math.isfinite(real(exponent)):
        raise OverflowError("Numerical result out of range")
    return power


def syntax_or(left: Any, right: Any) -> Any:
    return {**left, **right} if type(left) is dict and type(right) is dict else left | right


def syntax_in_place(target: Any, result: Any) -> Any:
    """The result of `|=` and its like, put into the container that other names may share."""
    if target is result or not isinstance(target, CONTAINERS):
        return result
    target.clear()
    if isinstance(target, (set, dict)):
        target.update(result)
    else:
        target.extend(result)
    return target


def builtin_divmod(left: Any, right: Any, /) -> Any:
    if type(left) is float or type(right) is float:
        return syntax_floor_divide(left, right), left % right
    return divmod(left, right)


def builtin_pow(base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is not None and exp < 0:
        refuse("modular inverse in pow()", "Use the extended Euclidean algorithm.")
    return syntax_power(base, exp) if mod is None else pow(base, exp, mod)


def builtin_round(number: Any, ndigits: Any = None) -> Any:
    if type(number) is int and (ndigits is None or ndigits >= 0):
        return number
    if type(ndigits) is not int or type(number) not in REALS or not -400 < ndigits < 400:
        return round(number, ndigits)
    if ndigits >= 0:
        return float(f"{number:.{ndigits}f}")
    if type(number) is float and not math.isfinite(number):
        return number
    top, bottom = fraction(number)
    rounded = nearest(top, bottom * 10**-ndigits) * 10**-ndigits
    return rounded if type(number) is int else math.copysign(real(rounded), number)


def builtin_sum(iterable: Any, /, start: Any = 0) -> Any:
    items = iterable if type(iterable) in (list, range) else list(iterable)
    try:
        return sum(items, start)
    except TypeError:
        return sum([syntax_operand(item) for item in items], syntax_operand(start))


def perm(n: int, k: int | None = None) -> Any:
    if n < 0 or (k is not None and k < 0):
        raise ValueError("the arguments must not be negative")
    return prod(range(n, max(0 if k is None else n - k, -1), -1))


def comb(n: int, k: int) -> Any:
    k = min(k, n - k) if k <= n else k
    return perm(n, k) // perm(k)


def prod(iterable: Any, /, *, start: Any = 1) -> Any:
    for factor in iterable:
        start = start * factor
    return start


def euclid(a: int, b: int) -> int:
    if not (isinstance(a, int) and isinstance(b, int)):
        raise TypeError("the arguments must be integers")
    while b:
        a, b = b, a % b
    return abs(a)


def isqrt(n: int, /) -> Any:
    if type(n) is not int or n <= EXACT:
        return math.isqrt(n)
    root = 1 << (bit_length(n) + 1) // 2
    while root * root > n:
        root = (root + n // root) // 2
    return root


def fsum(numbers: Any, /) -> float:
    return quotient(*exact_sum([fraction(finite(number)) for number in numbers]))


def hypot(*sides: Any) -> float:
    top, bottom = exact_sum([(above**2, below**2) for above, below in [fraction(finite(side)) for side in sides]])
    return quotient(isqrt(top * bottom << 256), bottom << 128)


def finite(number: Any) -> Any:
    if not math.isfinite(real(number)):
        refuse("fsum(), hypot() or dist() of inf or nan", "Leave those out.")
    return real(number)


MATH = {
    "comb": comb,
    "dist": lambda p, q: hypot(*[real(a) * 1.0 - b for a, b in zip(p, q, strict=True)]),
    "factorial": lambda n: perm(n),
    "fsum": fsum,
    "gcd": lambda *numbers: reduce(euclid, numbers, 0),
    "hypot": hypot,
    "isqrt": isqrt,
    "lcm": lambda *numbers: reduce(lambda a, b: abs(a * b) // (euclid(a, b) or 1), numbers, 1),
    "perm": perm,
    "pow": lambda x, y, /: math.pow(x, y) if x <= 0 else syntax_power(real(x) * 1.0, y),
    "prod": prod,
    "sqrt": lambda number: math.sqrt(real(number)),
}
