"""Dates to and from text as CPython has them, and the methods that monty lacks. Local time is UTC."""

# monty has no `datetime.UTC`.
# ruff: noqa: UP017
import re
from datetime import date, datetime, time, timedelta, timezone
from typing import Any

from arithmetic import exact_sum, fraction, nearest
from core import CLASS_METHODS, method, refuse

MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
OFFSET = r"[+-]\d\d:?[0-5]\d"
FIELDS = {
    "Y": r"\d{4}",
    "y": r"\d\d",
    "m": r"1[0-2]|0?[1-9]",
    "d": r"3[01]|[12]\d|[0 ]?[1-9]",
    "H": r"2[0-3]|[01]?\d",
    "I": r"1[0-2]|0?[1-9]",
    "M": r"[0-5]?\d",
    "S": r"6[01]|[0-5]?\d",
    "f": r"\d{1,6}",
    "p": "am|pm",
    "z": f"{OFFSET}|(?-i:Z)",
    "B": MONTHS.replace(" ", "|"),
    "b": "|".join([name[:3] for name in MONTHS.split()]),
    "A": WEEKDAYS.replace(" ", "|"),
    "a": "|".join([name[:3] for name in WEEKDAYS.split()]),
}
ISO_DATE = r"([0-9]{4})(-?)([0-9]{2})(-?)([0-9]{2})"
ISO_TIME = r"([0-9]{2})(?::([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]+))?)?)?(Z|[+-][0-9]{2}(?::?[0-9]{2})?)?"


def span(
    days: Any = 0,
    seconds: Any = 0,
    microseconds: Any = 0,
    milliseconds: Any = 0,
    minutes: Any = 0,
    hours: Any = 0,
    weeks: Any = 0,
) -> timedelta:
    """`timedelta`, which in monty takes only integers."""
    parts = [(microseconds, 1), (milliseconds, 1000), (seconds, 10**6), (minutes, 60 * 10**6), (hours, 3600 * 10**6)]
    parts += [(days, 86400 * 10**6), (weeks, 7 * 86400 * 10**6)]
    exact = [(fraction(amount)[0] * unit, fraction(amount)[1]) for amount, unit in parts if amount != 0]
    whole, rest = divmod(nearest(*exact_sum(exact)), 86400 * 10**6)
    return timedelta(days=whole, microseconds=rest)


@method("utcoffset", datetime)
def utcoffset(moment: Any) -> Any:
    if moment.tzinfo is None:
        return None
    return datetime(2000, 1, 1, tzinfo=timezone.utc) - datetime(2000, 1, 1, tzinfo=moment.tzinfo)


@method("astimezone", datetime)
def astimezone(moment: datetime, tz: Any = None) -> datetime:
    local = datetime(2000, 1, 1, tzinfo=tz or timezone(timedelta(), "UTC"))
    shift: timedelta = utcoffset(local) - (utcoffset(moment) or timedelta())
    return (moment + shift).replace(tzinfo=local.tzinfo)


@method("fromtimestamp", datetime, table=CLASS_METHODS)
def fromtimestamp(timestamp: float, tz: Any = None) -> datetime:
    moment = datetime(1970, 1, 1) + span(seconds=timestamp)
    return moment if tz is None else astimezone(moment, tz)


@method("combine", datetime, table=CLASS_METHODS)
def combine(day: date, clock: Any) -> datetime:
    return datetime(
        day.year, day.month, day.day, clock.hour, clock.minute, clock.second, clock.microsecond, clock.tzinfo
    )


@method("toordinal", date, datetime)
def toordinal(day: date) -> int:
    return (date(day.year, day.month, day.day) - date(1, 1, 1)).days + 1


@method("strftime", date, datetime, time)
def strftime(value: Any, format: str) -> str:
    moment = combine(date(1900, 1, 1) if type(value) is time else value, time() if type(value) is date else value)
    pieces = []
    for piece in re.findall(r"(?s)%[-:_^0#]?.|[^%]+|%", format):
        if piece == "%f":
            piece = f"{moment.microsecond:06}"
        elif piece == "%z":
            piece = moment.isoformat()[26 if moment.microsecond else 19 :].replace(":", "")
        elif piece == "%Z":
            piece = str(moment.tzinfo or "")
        elif re.fullmatch(r"%[aAbBcdDeFGHIjmMnpRStTuUVwWxXyY%]|%-[dHIjmMS]", piece):
            piece = moment.strftime(piece)
        elif piece[0] == "%":
            refuse(f"{piece} in strftime()", "Format the date's attributes with an f-string.")
        pieces.append(piece)
    return "".join(pieces)


def zone(text: str | None) -> timezone | None:
    if text is None:
        return None
    minutes = 0 if text == "Z" else int(text[1:3]) * 60 + int(text[3:].lstrip(":") or "0")
    return timezone(timedelta(minutes=-minutes if text[0] == "-" else minutes)) if minutes else timezone.utc


@method("strptime", datetime, table=CLASS_METHODS)
def strptime(text: str, format: str, /) -> datetime:
    pattern = "(?i)"
    for piece in re.findall(r"(?s)%.?|\s+|.", format):
        if piece[0] != "%" or piece == "%%":
            pattern += r"\s+" if piece.isspace() else re.escape(piece[0])
        elif piece[1:] in FIELDS:
            pattern += f"(?P<{piece[1]}>{FIELDS[piece[1]]})"
        else:
            refuse(f"{piece} in strptime()", "Take that part out with `re` first.")
    match = re.match(pattern, text)
    if match is None:
        raise ValueError(f"time data {text!r} does not match format {format!r}")
    if match.end() < len(text):
        raise ValueError(f"unconverted data remains: {text[match.end() :]}")
    found = match.groupdict()
    year = (int(found["y"]) + 31) % 100 + 1969 if "y" in found else int(found.get("Y", 1900))
    name = found.get("B") or found.get("b")
    month = FIELDS["b"].split("|").index(name[:3].lower()) + 1 if name else int(found.get("m", 1))
    hour = int(found.get("H", 0))
    if "I" in found:
        hour = int(found["I"]) % 12 + (12 if found.get("p", "").lower() == "pm" else 0)
    day, minute, second = int(found.get("d", 1)), int(found.get("M", 0)), int(found.get("S", 0))
    return datetime(year, month, day, hour, minute, second, int(found.get("f", "").ljust(6, "0")), zone(found.get("z")))


@method("fromisoformat", date, table=CLASS_METHODS)
def date_from_iso(text: str, /) -> date:
    match = re.fullmatch(ISO_DATE, text)
    if re.match(r"[0-9]{4}-?W|[0-9]{10}$", text):
        refuse("fromisoformat() for this form", "Use strptime().")
    if match is None or match[2] != match[4]:
        raise ValueError(f"Invalid isoformat string: {text!r}")
    return date(int(match[1]), int(match[3]), int(match[5]))


@method("fromisoformat", time, table=CLASS_METHODS)
def time_from_iso(text: str, /) -> time:
    match = re.fullmatch(f"T?{ISO_TIME}", text)
    if match is None and re.fullmatch(r"T?[0-9]{2}[0-9:.,]* ?(Z|[+-][0-9:.]+)?", text):
        refuse("fromisoformat() for this form", "Use strptime().")
    if match is None:
        raise ValueError(f"Invalid isoformat string: {text!r}")
    microsecond = int((match[4] or "")[:6].ljust(6, "0"))
    return time(int(match[1]), int(match[2] or 0), int(match[3] or 0), microsecond, zone(match[5]))


@method("fromisoformat", datetime, table=CLASS_METHODS)
def datetime_from_iso(text: str, /) -> Any:
    end = 10 if text[4:5] == "-" else 8
    if re.match(ISO_DATE, text) is None and text[4:6].strip("-")[:1] != "W":
        raise ValueError(f"Invalid isoformat string: {text!r}")
    return combine(date_from_iso(text[:end]), time_from_iso(text[end + 1 :]) if text[end:] else time())


@method("isoformat", datetime)
def isoformat(moment: datetime, sep: str = "T", timespec: str = "auto") -> str:
    text = moment.isoformat()
    offset = text[26 if moment.microsecond else 19 :]
    widths = {"hours": 2, "minutes": 5, "seconds": 8, "milliseconds": 12, "microseconds": 15}
    widths["auto"] = 15 if moment.microsecond else 8
    if timespec not in widths:
        raise ValueError("Unknown timespec value")
    return text[:10] + sep + f"{text[11:19]}.{moment.microsecond:06}"[: widths[timespec]] + offset
