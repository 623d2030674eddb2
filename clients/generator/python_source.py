"""Pieces of Python source, laid out as `ruff format` would leave them."""

import keyword
import re
from collections.abc import Iterable, Sequence

from .model import Choice, ListOf, MapOf, Model, Scalar, Type
from .python_exceptions import FOLDED
from .text import NOTICE, comment, sentence

_WIDTH = 100
_SCALARS = {
    Scalar.STRING: "str",
    Scalar.INTEGER: "int",
    Scalar.SUM: "int",
    Scalar.BIG_SUM: "int",
    Scalar.FLOAT: "float",
    Scalar.BOOLEAN: "bool",
    Scalar.TIME: "datetime",
}
_STANDARD_LIBRARY = {
    "collections.abc": ["Iterable", "Mapping", "Sequence"],
    "dataclasses": ["dataclass", "field"],
    "datetime": ["datetime"],
    "enum": ["StrEnum"],
    "typing": ["Any", "Literal"],
}


def identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def annotation(kind: Type, module: str = "", *, is_argument: bool = False) -> str:
    """`module` comes before each of the API's own names."""
    match kind:
        case Scalar():
            return _SCALARS[kind]
        case Choice(name) | Model(name):
            return module + FOLDED.get(name, name)
        case ListOf(item):
            inner = annotation(item, module, is_argument=is_argument)
            return f"Sequence[{inner}]" if is_argument else f"list[{inner}]"
        case MapOf(value):
            inner = annotation(value, module, is_argument=is_argument)
            return f"Mapping[str, {inner}]" if is_argument else f"dict[str, {inner}]"


def bracketed(start: str, items: Sequence[str], end: str, indent: int = 0) -> str:
    """On one line if it fits, and else with a line for each item. The first is not indented."""
    line, margin = start + ", ".join(items) + end, " " * indent
    if "\n" not in line and indent + len(line) < _WIDTH:
        return line
    return "".join([start, *(f"\n{margin}    {item}," for item in items), f"\n{margin}{end}"])


def docstring(doc: str, details: Iterable[str] = ()) -> list[str]:
    """The lines that open a class or a function."""
    lines = comment(sentence(doc), "", _WIDTH - 10)
    if more := [line for detail in details for line in comment(detail, "", _WIDTH - 4)]:
        lines += ["", *more]
    text = "\n".join(lines).replace("\\", "\\\\").replace('"', "'")
    quoted = f'"""{text}\n"""' if len(lines) > 1 else f'"""{text}"""'
    return [line and f"    {line}" for line in quoted.split("\n")] if lines else []


def from_import(module: str, names: Iterable[str]) -> str:
    ordered = sorted(names, key=lambda name: (name[0].islower(), name.lower()))
    line = f"from {module} import {', '.join(ordered)}"
    return line if len(line) <= _WIDTH else bracketed(f"from {module} import (", ordered, ")")


def module(doc: str, body: str, offered: dict[str, list[str]] | None = None) -> str:
    """A whole file, which imports what `body` uses of the standard library and of `offered`."""
    code = re.sub(r'(?s)""".*?"""|#[^\n]*|"\w+"', "", body)
    used = set(re.findall(r"(?<![\w.])\w+", code))

    def imports(modules: dict[str, list[str]]) -> str:
        wanted = {name: used.intersection(names) for name, names in modules.items()}
        return "\n".join(from_import(name, names) for name, names in wanted.items() if names)

    parts = [f'# {NOTICE}\n"""{doc}"""', imports(_STANDARD_LIBRARY), imports(offered or {})]
    gap = "\n\n\n" if body.startswith(("@", "class ", "def ")) else "\n\n"
    return "\n\n".join(filter(None, parts)) + gap + body + "\n"
