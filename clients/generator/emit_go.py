"""The Go client's models and methods, laid out as gofmt would."""

import itertools
import re
from collections.abc import Iterable, Iterator

from . import text
from .grouping import models_by_group
from .model import Api, Choice, Field, ListOf, MapOf, Method, Model, PathValue, Scalar, Shape, Type

_SCALARS = {
    Scalar.STRING: "string",
    Scalar.INTEGER: "int64",
    Scalar.SUM: "int64",
    Scalar.BIG_SUM: "*big.Int",
    Scalar.FLOAT: "float64",
    Scalar.BOOLEAN: "bool",
    Scalar.TIME: "time.Time",
}
_NUMBERS = {Scalar.INTEGER, Scalar.SUM, Scalar.FLOAT}
_INITIALISMS = {"api", "http", "id", "ttl", "url", "utc"}
#: Each package, and the text that shows that a file needs it.
_IMPORTS = {"context": "context.", "iter": "iter.Seq", "math/big": "big.Int", "time": "time.Time"}
#: Keywords that are likely names, and the names that a method uses itself.
_TAKEN = {"type", "range", "default", "package", "body", "call", "filter", "options", "query"}
_REPLAYED = Field(
    "replayed", Scalar.BOOLEAN, False, "An earlier attempt or call had already done this."
)

#: One declaration, or a part of one.
Lines = list[str]


def emit(api: Api) -> dict[str, str]:
    batches = {method.answer.name: method.answer for method in api.methods if method.is_batch}
    files: dict[str, Iterable[Lines]] = {
        "codes": _codes(api),
        "choices": (_choice(choice) for choice in api.choices if choice.name != "Code"),
        "marks": [*map(_mark_replayed, sorted(api.replayable)), *map(_doubt, batches.values())],
    }
    for group, models in models_by_group(api).items():
        files[f"{text.snake(group)}_models"] = [_model(api, model) for model in models]
    for group, methods in api.groups.items():
        files[text.snake(group)] = itertools.chain.from_iterable(map(_declarations, methods))
    return {f"{name}_gen.go": _file(declarations) for name, declarations in files.items()}


def _file(declarations: Iterable[Lines]) -> str:
    body = "\n\n".join("\n".join(lines) for lines in declarations)
    code = re.sub("//.*", "", body)
    imports = "".join(f'\t"{path}"\n' for path, use in _IMPORTS.items() if use in code)
    head = f"// {text.NOTICE}\n\npackage hongbao\n\n"
    return head + (f"import (\n{imports})\n\n" if imports else "") + body + "\n"


def _exported(name: str) -> str:
    words = text.snake(name).split("_")
    return "".join(word.upper() if word in _INITIALISMS else word.capitalize() for word in words)


def _local(name: str) -> str:
    return text.camel(name) + ("Name" if name in _TAKEN else "")


def _doc(name: str, doc: str) -> Lines:
    return text.comment(doc and f"{name}: {text.sentence(doc)}", "// ")


def _aligned(rows: Iterable[tuple[str, tuple[str, ...]]]) -> Lines:
    """Rows of cells, each with its doc. For gofmt, a comment starts a new table."""
    tables: list[tuple[str, list[tuple[str, ...]]]] = []
    for doc, cells in rows:
        if doc or not tables:
            tables.append((doc, []))
        tables[-1][1].append(cells)
    lines = []
    for doc, table in tables:
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines += text.comment(text.sentence(doc), "\t// ")
        lines += ["\t" + " ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    return lines


def _type(it: Type) -> str:
    match it:
        case Scalar():
            return _SCALARS[it]
        case ListOf(item):
            return f"[]{_type(item)}"
        case MapOf(value):
            return f"map[string]{_type(value)}"
        case _:
            return it.name


def _field_type(field: Field, is_request: bool) -> str:
    """In a request, an empty string must not pass for an absent one: a `payment_id` would be lost.

    In an answer only zero and a missing object need telling from absence.
    """
    name = _type(field.type)
    has_nil = name.startswith(("*", "[]", "map["))
    needs_nil = is_request or field.type in _NUMBERS or isinstance(field.type, Model)
    return f"*{name}" if needs_nil and not has_nil and not field.is_required else name


def _model(api: Api, model: Model) -> Lines:
    def row(field: Field) -> tuple[str, tuple[str, ...]]:
        tag = f'`json:"{field.name}{"" if field.is_required else ",omitzero"}"`'
        kind = _field_type(field, model.name in api.requests)
        return field.doc, (_exported(field.name), kind, tag)

    fields = (*model.fields, _REPLAYED) if model.name in api.replayable else model.fields
    head = [*_doc(model.name, model.doc), f"type {model.name} struct {{"]
    return [*head, *_aligned(map(row, fields)), "}"]


def _mark_replayed(name: str) -> Lines:
    return [f"func (a *{name}) markReplayed() {{ a.Replayed = true }}"]


def _doubt(batch: Model) -> Lines:
    return [
        f"func (a *{batch.name}) keepDoubt() {{",
        "\tfor index := range a.Results {",
        "\t\tkeepDoubt(&a.Results[index].Code, &a.Results[index].Detail)",
        "\t}",
        "}",
    ]


def _choice(choice: Choice) -> Lines:
    rows = (("", (choice.name + _exported(it), choice.name, f'= "{it}"')) for it in choice.values)
    head = [*_doc(choice.name, choice.doc), f"type {choice.name} string"]
    return [*head, "", "const (", *_aligned(rows), ")"]


def _codes(api: Api) -> Iterator[Lines]:
    constants, traits = [], []
    for code in api.codes:
        name = f"Err{_exported(code.name)}"
        constants.append((f"{name}: {code.doc}", (name, "Code", f'= "{code.name}"')))
        flags = ["isTransient: true"] * code.is_transient + ["isFinal: true"] * code.is_final
        traits.append(("", (f"{name}:", f"{{{', '.join(flags)}}},")))
    yield ["const (", *_aligned(constants), ")"]
    yield ["var codes = map[Code]traits{", *_aligned(traits), "}"]


def _declarations(method: Method) -> Iterator[Lines]:
    name, answer = _exported(method.name), method.answer.name
    parameters = {"ctx": "context.Context"}
    parameters |= {_local(it.name): _type(it.type) for it in method.path_arguments}
    if method.body:
        parameters["body"] = method.body.name
    if method.query:
        parameters["filter"] = f"{name}Query"
        rows = ((it.doc, (_exported(it.name), _field_type(it, True))) for it in method.query)
        head = [f"// {name}Query has the parameters of [Client.{name}]."]
        yield [*head, f"type {name}Query struct {{", *_aligned(rows), "}"]
    if method.takes_key:
        parameters["options"] = "...CallOption"
    signature = ", ".join(map(" ".join, parameters.items()))

    read = answer if method.shape is Shape.ONE else f"Page[{answer}]"
    start, end, result = f"do[{read}](ctx, c, ", ")", f"*{read}"
    if method.frame == "claim":
        start = "c.claim(ctx, "
    if method.shape is Shape.WHOLE_LIST:
        start, end, result = f"wholeList({start}", "))", f"[]{answer}"
    yield [
        *_doc(name, method.doc),
        f"func (c *Client) {name}({signature}) ({result}, error) {{",
        f"\treturn {start}call{{",
        *(f"\t{line}" for line in _call(method)),
        f"\t}}{'.keyed(options)' if method.takes_key else ''}{end}",
        "}",
    ]

    if method.shape is Shape.PAGES:
        iterator, item, start = f"{name}Seq", answer, "items("
        doc = f"{iterator} gives the items of every page of [Client.{name}]."
    elif method.shape is Shape.FEED:
        iterator, item, start = f"Follow{name}", result, "follow(ctx, "
        doc = f"{iterator} polls [Client.{name}], and gives each page that has items."
    else:
        return
    yield [
        *text.comment(f"{doc} An error ends it.", "// "),
        f"func (c *Client) {iterator}({signature}) iter.Seq2[{item}, error] {{",
        f"\treturn {start}filter.Cursor, func(cursor *string) ({result}, error) {{",
        "\t\tfilter := filter",
        "\t\tfilter.Cursor = cursor",
        f"\t\treturn c.{name}({', '.join(parameters)})",
        "\t})",
        "}",
    ]


def _call(method: Method) -> Lines:
    types = {it.name: it.type for it in method.path_arguments}

    def value(it: PathValue) -> str:
        if it.is_prefix:
            return f"prefixOf({_local(it.name)})"
        return _local(it.name) if types[it.name] is Scalar.STRING else f"string({_local(it.name)})"

    path = "".join(f"/{it}" if isinstance(it, str) else "/{}" for it in method.path)
    values = [value(it) for it in method.path if isinstance(it, PathValue)]
    query = [f'"{it.name}": filter.{_exported(it.name)}' for it in method.query]
    query += ['"dry_run": true'] * method.is_dry_run
    fields = {
        "method:": f'"{method.verb}"',
        "path:": f'"{path}"',
        "values:": values and f"[]string{{{', '.join(values)}}}",
        "query:": query and f"query{{{', '.join(query)}}}",
        "body:": method.body and "body",
    }
    return _aligned(("", (name, f"{it},")) for name, it in fields.items() if it)
