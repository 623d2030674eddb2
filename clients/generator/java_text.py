"""Java's names, types, comments and files."""

import html
import re
from collections.abc import Iterable, Sequence

from .model import Api, Choice, Field, ListOf, MapOf, Model, Scalar, Type
from .text import NOTICE, camel, comment, sentence

WIDTH = 100
#: The API's names that Java has taken.
_RENAMED = {"Class": "CallClass", "class": "callClass"}
_SCALARS = {
    Scalar.STRING: "String",
    Scalar.INTEGER: "Long",
    Scalar.SUM: "Long",
    Scalar.BIG_SUM: "BigInteger",
    Scalar.FLOAT: "Double",
    Scalar.BOOLEAN: "Boolean",
    Scalar.TIME: "Instant",
}
_IMPORTS = (
    "com.fasterxml.jackson.annotation.JsonCreator",
    "com.fasterxml.jackson.annotation.JsonInclude",
    "com.fasterxml.jackson.annotation.JsonProperty",
    "com.fasterxml.jackson.annotation.JsonValue",
    "hongbao.HongbaoException",
    "java.math.BigInteger",
    "java.time.Instant",
    "java.util.List",
    "java.util.Map",
    "java.util.Optional",
    "java.util.concurrent.CompletableFuture",
)


def class_name(named: Choice | Model) -> str:
    return _RENAMED.get(named.name, named.name)


def variable(name: str) -> str:
    return _RENAMED.get(name, camel(name))


def boxed(type_: Type) -> str:
    match type_:
        case Scalar():
            return _SCALARS[type_]
        case ListOf(item):
            return f"List<{boxed(item)}>"
        case MapOf(value):
            return f"Map<String, {boxed(value)}>"
        case _:
            return class_name(type_)


def unboxed(type_: Type) -> str:
    name = boxed(type_)
    return name.lower() if name in ("Long", "Double", "Boolean") else name


def type_of(field: Field) -> str:
    return unboxed(field.type) if field.is_required else boxed(field.type)


def javadoc(doc: str, indent: str = "") -> list[str]:
    escaped = html.escape(sentence(" ".join(doc.partition("```")[0].split())), quote=False)
    escaped = escaped.replace("*/", "*&#47;").replace("@", "&#64;").replace("\\", "&#92;")
    text = re.sub("`([^`]*)`", r"<code>\1</code>", escaped)
    if len(line := f"{indent}/** {text} */") <= WIDTH:
        return [line] if text else []
    return [f"{indent}/**", *comment(text, f"{indent} * "), f"{indent} */"]


def listed(head: str, items: Sequence[str], tail: str) -> list[str]:
    """A list in brackets: on one line if it fits, and otherwise filling the lines below."""
    if len(line := head + ", ".join(items) + tail) <= WIDTH:
        return [line]
    indent = " " * (len(head) - len(head.lstrip()) + 4)
    lines = [head]
    for item in [*(f"{item}," for item in items[:-1]), items[-1] + tail]:
        if len(lines) > 1 and len(lines[-1]) + 1 + len(item) <= WIDTH:
            lines[-1] += f" {item}"
        else:
            lines.append(indent + item)
    return lines


def model_imports(api: Api, more: Iterable[Model] = ()) -> list[str]:
    named: list[Choice | Model] = [*api.models, *api.choices, *more]
    return [f"hongbao.model.{class_name(each)}" for each in named]


def source(
    package: str, name: str, lines: Sequence[str], imports: Iterable[str] = ()
) -> dict[str, str]:
    """A file by its path. It imports the classes that its code names."""
    body = "\n".join(lines)
    words = set(re.findall(r"\w+", re.sub(r'(?s)/\*\*.*?\*/|"[^"]*"', "", body)))
    used = sorted({each for each in (*_IMPORTS, *imports) if each.rpartition(".")[2] in words})
    parts = [f"// {NOTICE}", f"package {package};", "\n".join(f"import {u};" for u in used), body]
    path = f"client/src/main/java/{package.replace('.', '/')}/{name}.java"
    return {path: "\n\n".join(part for part in parts if part) + "\n"}
