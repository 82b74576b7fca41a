"""Java's regular expressions as RE2's, which DuckDB uses."""

import re

from dashboard_monitor.errors import QueryError, UnsupportedError

_TOKEN = re.compile(
    r"""\\Q.*?(?:\\E|$) | \\[pP]\{\w+\} | \\u\w{4} | \\.  # escapes
    | \(\?<\w+> | \(\?<?[=!>] | \(\?[a-zA-Z-]+  # special groups and flags
    | [*+?}]\+ | && | \[\^?\]? | .""",
    re.DOTALL | re.VERBOSE,
)
_SHARED_ESCAPES = "dDwWSbBAztnrfaxQ"
_CLASSES = {
    r"\s": r"\s\x0B",
    r"\h": r"\t\p{Zs}",
    **{
        rf"\p{{{name}}}": f"[:{name.lower()}:]"
        for name in ("Alpha", "Digit", "Alnum", "Upper", "Lower", "Punct", "Space", "Blank", "Print", "Cntrl", "ASCII")
    },
}


def to_re2(pattern: str, *, only_tested: bool = False) -> str:
    """With `only_tested`, nothing depends on where the match ends."""
    pieces, in_class = [], False
    flags = "".join(re.findall(r"\(\?([a-z]+)", pattern))
    if "i" in flags and not pattern.isascii():  # Java folds the case of ASCII only
        raise UnsupportedError(f"ignoring case in the regular expression {pattern!r} is not supported")
    for token in _TOKEN.findall(pattern):
        if _is_java_only(token, in_class):
            raise UnsupportedError(f"{token} in the regular expression {pattern!r} is not supported")
        if token in _CLASSES:
            token = _CLASSES[token] if in_class else f"[{_CLASSES[token]}]"
        elif token.startswith("(?<") and not in_class:
            token = "("
        elif token.startswith(r"\u"):
            token = rf"\x{{{token[2:]}}}"
        elif token[0] == "[" or token == "]":
            in_class = token != "]"
        elif token == "." and not in_class and "s" not in flags:
            token = r"[^\n\r\x{85}\x{2028}\x{2029}]"
        elif token == "$" and not in_class and only_tested:
            token = r"(?:\r?\n?$)"  # Java's also matches before a last line break
        pieces.append(token)
    return "".join(pieces)


def without_end_lookarounds(pattern: str, group: int) -> tuple[str, int]:
    """For one search, a leading (?<=a) or a trailing (?=b) may as well consume its text. Group 0 becomes group 1."""
    plain = r"(?:\\.|[^\\()])"
    fixed = r"(?:\\.|[^\\()|*+?{])"
    found = re.fullmatch(rf"(\(\?[is]+\))?(?:\(\?<=({fixed}+)\))?((?:\\.|[^\\|])*?)(?:\(\?=({plain}+)\))?", pattern)
    if not found or not (found[2] or found[4]):
        return pattern, group
    flags, before, middle, after = found.groups("")
    return f"{flags}{before}({middle})(?:{after})", group + 1


def _is_java_only(token: str, in_class: bool) -> bool:
    if token[0] == "\\":
        return len(token) == 2 and token[1].isalnum() and token[1] not in _SHARED_ESCAPES and token not in _CLASSES
    if in_class:
        return token == "&&" or token[0] == "["
    if token.startswith("(?"):
        return not re.fullmatch(r"[ims-]+|<\w+>", token[2:])
    return len(token) == 2 and token[1] == "+"


def group_count(pattern: str) -> int:
    bare = re.sub(r"\\Q.*?\\E|\\.|\[\^?\]?(?:\\.|[^]])*\]", "", pattern)
    return len(re.findall(r"\((?!\?)|\(\?<\w", bare))


def matches_nothing(pattern: str) -> bool:
    """Whether it can match no characters. The engines then disagree about where the next match starts."""
    portable = re.sub(r"\\[pP]\{\w+\}|\\[hz]", "x", pattern).replace("(?<", "(?P<")
    portable = re.sub(r"\\Q(.*?)(?:\\E|$)", lambda found: re.escape(found[1]), portable)
    try:
        return re.fullmatch(portable, "") is not None
    except re.error:
        return True


def replacement_to_re2(replacement: str) -> str:
    def convert(found: re.Match[str]) -> str:
        if found[0] in ("$", "\\"):
            raise QueryError(f"{replacement!r} is not a valid replacement")
        if found[0] == "${":
            raise UnsupportedError("a named group in a replacement is not supported")
        return f"\\{found[2]}" if found[2] else found[1].replace("\\", "\\\\")

    return re.sub(r"\\(.)|\$(\d)|\$\{?|\\", convert, replacement)


def texts_read_differently(pattern: str, *, only_tested: bool) -> str:
    """An RE2 pattern for the texts on which the engines would disagree, or nothing if there are none."""
    tokens, texts = _TOKEN.findall(re.sub(r"(?<!\\)\[(?:\\.|[^]])*\]", "", pattern)), []
    if r"\b" in tokens or r"\B" in tokens:
        texts.append(r"[^\P{L}\x00-\x7F]")  # Java counts every letter as part of a word
    if "$" in tokens and not only_tested:
        texts.append(r"[\r\n]$")
    return "|".join(texts)
