"""Names and text in the statements that the adapter writes itself."""

import re


def identifier(part: str) -> str:
    return "`{}`".format(part.replace("`", "``"))


def dotted(name: str) -> str:
    return ".".join(map(identifier, name.split(".")))


def literal(text: str) -> str:
    """The dollar sign is escaped too, since Spark replaces ${...} with a setting's value even inside quotes."""
    return "'{}'".format(re.sub(r"[\\'$\x00-\x1f]", lambda found: f"\\u{ord(found[0]):04x}", text))
