"""`re` with CPython's syntax, replacements and empty matches, on monty's engine."""

import itertools
import re
from typing import Any

from core import refuse

FLAGS = {"i": 2, "m": 8, "s": 16, "u": 32, "x": 64, "a": 256}
CONTROLS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\\": "\\"}
OCTAL = r"\\0[0-7]{0,2}|\\[0-3][0-7]{2}"
ESCAPE = OCTAL + r"|\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}"
TOKEN = (
    rf"(?s){ESCAPE}|\\[0-9]{{1,2}}|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{{(?:[0-9]+|[0-9]*,[0-9]*)\}}"
    r"|\(\?(?:P<[^>]*>|P=[^)]*\)|#[^)]*\)|<?[=!]|>|[a-zA-Z-]*[:)]|.)|."
)
UNICODE_CLASSES = {"d": r"\p{Nd}", "s": r"\s\x1c-\x1f", "w": r"\p{L}\p{N}_"}
ASCII_CLASSES = {"d": "0-9", "s": r"\t-\r\x20", "w": "0-9A-Za-z_"}
# What the Unicode classes come to on a text that is ASCII. These compile and run far faster.
NARROW_CLASSES = {"d": "0-9", "s": r"\t-\r\x1c-\x20", "w": "0-9A-Za-z_"}
# How much of the text before a position a lookbehind can see, where a search is resumed.
CONTEXT = 100


def literal(token: str, classes: dict[str, str]) -> str:
    """A character, an escape for one, or a class such as `\\d`."""
    letter = token[1:2]
    if not letter:
        code = ord(token)
    elif letter.lower() in classes:
        return f"[{'^' if letter.isupper() else ''}{classes[letter.lower()]}]"
    elif letter in "xuU" and token[2:]:
        code = int(token.lstrip("\\xuU"), 16)
    elif letter in "01234567":
        code = int(token[1:], 8)
    elif letter == "N":
        refuse("\\N in patterns", "Write the character itself.")
    elif letter.isascii() and letter.isalnum() and letter not in CONTROLS:
        raise re.error(f"bad escape {token}")
    else:
        code = ord(CONTROLS.get(letter, letter))
    return f"\\x{{{code:x}}}"


def character_set(token: str, classes: dict[str, str]) -> str:
    opening = "[^" if token[1] == "^" else "["
    rest = re.findall(rf"(?s){ESCAPE}|\\[0-7]{{1,2}}|\\.|.", token[len(opening) : -1])
    members = []
    while rest:
        ends = [literal(end, classes) for end in (rest[:3:2] if rest[2:] and rest[1] == "-" else rest[:1])]
        if ends[1:] and "[" in ends[0] + ends[1]:
            raise re.error(f"bad character range {''.join(rest[:3])}")
        members.append("-".join(ends))
        rest = rest[2 * len(ends) - 1 :]
    return opening + "".join(members) + "]"


def translate(tokens: list[str], flags: int, classes: dict[str, str], is_narrow: bool) -> str:
    word = f"[{classes['w']}]"
    edge = r"\b" if is_narrow else f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"
    special = {"$": "$" if flags & 8 else r"(?=\n?\z)", r"\Z": r"\z", r"\A": r"\A", r"\b": edge, r"\B": f"(?!{edge})"}
    parts = []
    for token in tokens:
        if token in special:
            token = special[token]
        elif token[0] == "[" and token[1:]:
            token = character_set(token, classes)
        elif token[:2] == "{,":
            token = "{0" + token[1:]
        elif re.fullmatch(r"\(\?(\(|[a-zA-Z-]*[amuxL][a-zA-Z-]*:)", token):
            refuse(f"{token} in patterns", "Give flags to the whole pattern, and use | for conditions.")
        elif re.fullmatch(r"\(\?([a-zA-Z-]*\)|[^=!>:])|\[|\\", token):
            raise re.error(f"bad {token} in the pattern")
        elif token[0] not in ".^*+?|()" and not re.fullmatch(r"\{.+|\\[1-9][0-9]?", token):
            token = literal(token, classes)
        parts.append(token)
    return "".join(parts)


def significant(source: str, flags: int) -> list[str]:
    """The pattern's tokens, without its comments."""
    tokens = re.findall(TOKEN.replace("(?s)", r"(?s)#[^\n]*|") if flags & 64 else TOKEN, source)
    ignored = "# \t\n\r\f\v" if flags & 64 else ""
    return [token for token in tokens if token[:3] != "(?#" and token[0] not in ignored]


def template(replacement: str) -> list[Any]:
    """Text and, in lists, the groups that it names."""
    parts: list[Any] = []
    for piece in re.findall(rf"(?s){OCTAL}|\\g<[^>]*>|\\[0-9]{{1,2}}|\\.?|[^\\]+", replacement):
        name = piece[3:-1] if piece[:3] == "\\g<" else piece[1:]
        if piece[0] != "\\":
            parts.append(piece)
        elif re.fullmatch(OCTAL, piece):
            parts.append(chr(int(name, 8)))
        elif piece[:3] == "\\g<" or name.isdigit():
            parts.append([int(name) if name.isdigit() else name])
        elif name not in CONTROLS and re.fullmatch("[A-Za-z]?", name):
            raise re.error(f"bad escape {piece}")
        else:
            parts.append(CONTROLS.get(name, piece))
    return parts


class ResumedMatch:
    """A match in the part of `string` from `offset` on."""

    def __init__(self, match: Any, string: str, offset: int) -> None:
        self.match = match
        self.string = string
        self.offset = offset

    def group(self, *groups: Any) -> Any:
        return self.match.group(*groups)

    def groups(self) -> Any:
        return self.match.groups()

    def groupdict(self, default: Any = None) -> Any:
        return self.match.groupdict(default)

    def span(self, group: int = 0) -> Any:
        start, end = self.match.span(group)
        return (start, end) if start < 0 else (start + self.offset, end + self.offset)

    def start(self, group: int = 0) -> Any:
        return self.span(group)[0]

    def end(self, group: int = 0) -> Any:
        return self.span(group)[1]

    def __repr__(self) -> str:
        return f"<re.Match object; span={self.span()}, match={self.group()!r}>"


class Pattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        inline = re.match(r"\(\?([aimsux]+)\)", pattern)
        for letter in inline[1] if inline else "":
            flags = flags | FLAGS[letter]
        self.flags = flags if flags & 256 else flags | 32
        self.tokens = significant(pattern[inline.end() :] if inline else pattern, flags)
        self.names = [token[4:-1] for token in self.tokens if token == "(" or token[:4] == "(?P<"]
        self.groups = len(self.names)
        self.engines: dict[Any, Any] = {}
        self.engine("")
        # Without its assertions, a pattern matches the empty text if it can match nothing anywhere.
        bare = ["(?:|" if re.fullmatch(r"\(\?<?[=!]", token) else token for token in self.tokens]
        bare = ["(?:x?)" if re.fullmatch(r"[$^]|\\[AZbB]|\\[1-9][0-9]?|\(\?P=.*", token) else token for token in bare]
        self.can_be_empty = re.match(translate(bare, 0, NARROW_CLASSES, True), "") is not None

    def __repr__(self) -> str:
        names = [(2, "IGNORECASE"), (8, "MULTILINE"), (16, "DOTALL"), (64, "VERBOSE"), (256, "ASCII")]
        flags = "|".join([f"re.{name}" for bit, name in names if self.flags & bit])
        return f"re.compile({self.pattern!r}{', ' if flags else ''}{flags})"

    def engine(self, string: Any, before: str = "", after: str = "") -> Any:
        key = (type(string) is not str or string.isascii(), before, after)
        if key not in self.engines:
            classes = ASCII_CLASSES if self.flags & 256 else NARROW_CLASSES if key[0] else UNICODE_CLASSES
            if self.flags & 258 == 258 and not key[0]:
                refuse("re.ASCII together with re.IGNORECASE for this text", "List both cases in the pattern.")
            source = translate(self.tokens, self.flags, classes, key[0])
            self.engines[key] = re.compile(f"{before}(?:{source}){after}" if before else source, self.flags & 26)
        return self.engines[key]

    def resume(self, string: str, position: int, skip: str, must_advance: bool = False) -> Any:
        """Matches from `position` on, which the engine cannot be asked to do, after what `skip` passes over."""
        position = max(0, min(position, len(string)))
        seen = min(position, CONTEXT if "(?<" in self.pattern else 1)
        start = rf"\A(?s:.{{{seen}}})" if seen else r"\A"
        engine = self.engine(string, rf"{start}{skip}\K", f"(?<!{start})" if must_advance else "")
        match = engine.search(string[position - seen :])
        return ResumedMatch(match, string, position - seen) if match and position > seen else match

    def search(self, string: str, pos: int = 0) -> Any:
        return self.resume(string, pos, "(?s:.*?)") if pos else self.engine(string).search(string)

    def match(self, string: str, pos: int = 0) -> Any:
        return self.resume(string, pos, "") if pos else self.engine(string).match(string)

    def fullmatch(self, string: str) -> Any:
        return self.engine(string).fullmatch(string)

    def matches(self, string: str) -> Any:
        if not self.can_be_empty:
            return self.engine(string).finditer(string)
        # The engine has its own rule for an empty match beside another match.
        found = []
        match = self.search(string)
        while match:
            found.append(match)
            match = self.resume(string, match.end(), "(?s:.*?)", match.start() == match.end())
        return found

    def finditer(self, string: str) -> Any:
        return iter(self.matches(string))

    def findall(self, string: str) -> Any:
        if not self.can_be_empty:
            return self.engine(string).findall(string)
        rows = [[text or "" for text in match.groups() or [match.group()]] for match in self.matches(string)]
        return [tuple(row) if self.groups > 1 else row[0] for row in rows]

    def cut(self, string: str, count: int) -> tuple[list[Any], list[str]]:
        """Up to `count` matches, and the texts around them."""
        found = self.matches(string)[: max(count, 0) if count else None]
        if not self.can_be_empty:
            return found, self.engine(string).split(string, count)
        edges = [0, *itertools.chain(*[match.span() for match in found]), len(string)]
        return found, [string[edges[at] : edges[at + 1]] for at in range(0, len(edges), 2)]

    def split(self, string: str, maxsplit: int = 0) -> list[Any]:
        found, around = self.cut(string, maxsplit)
        return around[:1] + [text for match, after in zip(found, around[1:]) for text in (*match.groups(), after)]

    def subn(self, repl: Any, string: str, count: int = 0) -> tuple[str, int]:
        parts = template(repl) if type(repl) is str else None
        for part in parts or []:
            if type(part) is list and not (part[0] in self.names or part[0] in range(self.groups + 1)):
                raise re.error(f"invalid group reference {part[0]}")
        found, around = self.cut(string, count)
        pieces = around[:1]
        for match, after in zip(found, around[1:]):
            if parts is None:
                replacement = repl(match)
                pieces.append("" if replacement is None else replacement)
            else:
                pieces += [part if type(part) is str else match.group(part[0]) or "" for part in parts]
            pieces.append(after)
        return "".join(pieces), len(found)

    def sub(self, repl: Any, string: str, count: int = 0) -> str:
        return self.subn(repl, string, count)[0]


PATTERNS: dict[tuple[str, int], Pattern] = {}


def compiled(pattern: Any, flags: int = 0) -> Pattern:
    if type(pattern) is Pattern and flags:
        raise ValueError("cannot process flags argument with a compiled pattern")
    if type(pattern) is Pattern:
        return pattern
    if type(pattern) is bytes:
        refuse("patterns of bytes", "Decode the bytes first.")
    if (pattern, flags) not in PATTERNS:
        if len(PATTERNS) > 200:
            PATTERNS.clear()
        PATTERNS[pattern, flags] = Pattern(pattern, flags)
    return PATTERNS[pattern, flags]


RE = {
    "Pattern": Pattern,
    "U": 32,
    "UNICODE": 32,
    "VERBOSE": 64,
    "X": 64,
    "compile": compiled,
    "findall": lambda pattern, string, flags=0: compiled(pattern, flags).findall(string),
    "finditer": lambda pattern, string, flags=0: compiled(pattern, flags).finditer(string),
    "fullmatch": lambda pattern, string, flags=0: compiled(pattern, flags).fullmatch(string),
    "match": lambda pattern, string, flags=0: compiled(pattern, flags).match(string),
    "search": lambda pattern, string, flags=0: compiled(pattern, flags).search(string),
    "split": lambda pattern, string, maxsplit=0, flags=0: compiled(pattern, flags).split(string, maxsplit),
    "sub": lambda pattern, repl, string, count=0, flags=0: compiled(pattern, flags).sub(repl, string, count),
    "subn": lambda pattern, repl, string, count=0, flags=0: compiled(pattern, flags).subn(repl, string, count),
}
