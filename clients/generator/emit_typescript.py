"""The TypeScript client's models and methods. Fields keep the names that they have in JSON."""

import re
from collections.abc import Iterable, Iterator

from . import text
from .grouping import models_by_group
from .model import Api, Choice, Field, ListOf, MapOf, Method, Model, PathValue, Scalar, Shape, Type

_SCALARS = {
    Scalar.STRING: "string",
    Scalar.INTEGER: "number",
    Scalar.SUM: "bigint",
    Scalar.BIG_SUM: "bigint",
    Scalar.FLOAT: "number",
    Scalar.BOOLEAN: "boolean",
    Scalar.TIME: "Date",
}
#: The scalars that `json.ts` makes from what `JSON.parse` gives.
_REVIVED = {Scalar.SUM: '"bigint"', Scalar.BIG_SUM: '"bigint"', Scalar.TIME: '"time"'}
#: Keywords that are likely names, and the names that a method uses itself.
_TAKEN = {"class", "default", "package", "body", "options", "query", "models", "pages", "shapes"}
#: Each is written only in the files that use it.
_IMPORTS = [
    'import type { Shape } from "../json.js";',
    'import * as pages from "../pages.js";',
    'import { prefixOf } from "../request.js";',
    'import type { CallOptions } from "../transport.js";',
    'import type { KeyOptions } from "../transport.js";',
    'import type { Code } from "./codes.js";',
    'import type * as models from "./models.js";',
    'import * as shapes from "./shapes.js";',
]

#: One declaration, or a part of one.
Lines = list[str]


def emit(api: Api) -> dict[str, str]:
    answers = [model for model in api.models if model.name in api.answers]
    types = {
        "choices": _file(_choice(it) for it in api.choices if it.name != "Code"),
        "queries": _file(_query(it) for it in api.methods if it.query),
    }
    for group, models in models_by_group(api).items():
        types[f"{text.snake(group)}-models"] = _file(_model(api, it) for it in models)
    files = types | {
        "models": _file([[f'export type * from "./{name}.js";' for name in types]]),
        "codes": _file([_codes(api), ["export type Code = keyof typeof codes;"]], imports=False),
        "shapes": _file([[line for model in answers for line in _shape_constant(model)]]),
    }
    # A class cannot span files, so each group's class extends the one before it.
    parent, source = "Caller", "../transport"
    for group, methods in api.groups.items():
        name = f"{text.pascal(group)}Calls"
        members = [line for method in methods for line in _members(method)][1:]
        body = [f"export class {name} extends {parent} {{", *_indented(members), "}"]
        files[text.snake(group)] = _file([[f'import {{ {parent} }} from "{source}.js";'], body])
        parent, source = name, f"./{text.snake(group)}"
    doc = "Calls the daemons of one deployment. Make one and share it."
    client = [*_doc(doc), f"export class Client extends {parent} {{}}"]
    files["client"] = _file([[f'import {{ {parent} }} from "{source}.js";'], client])
    return {f"src/generated/{name}.ts": content for name, content in files.items()}


def _file(declarations: Iterable[Lines], imports: bool = True) -> str:
    body = "\n\n".join("\n".join(lines) for lines in declarations)
    code = re.sub(r'/\*\*.*?\*/|"[^"]*"', "", body, flags=re.DOTALL)
    used = [line for line in _IMPORTS if imports and re.search(_use(line), code)]
    return "\n".join([f"// {text.NOTICE}", "", *used, *[""] * bool(used), body, ""])


def _use(statement: str) -> str:
    """The pattern of a use of what the statement imports."""
    name = statement.partition(" from ")[0].strip(" }").split()[-1]
    return rf"\b{name}\." if "*" in statement else rf"\b{name}\b"


def _indented(lines: Iterable[str]) -> Lines:
    return [line and f"  {line}" for line in lines]


def _doc(doc: str) -> Lines:
    lines = text.comment(text.sentence(doc).replace("*/", "* /"), " * ", 96)
    if len(lines) == 1:
        return [f"/*{lines[0][1:]} */"]
    return lines and ["/**", *lines, " */"]


def _type(it: Type, is_request: bool = False) -> str:
    match it:
        case Scalar():
            return _SCALARS[it]
        case ListOf(item):
            return f"{'readonly ' if is_request else ''}{_type(item)}[]"
        case MapOf(value):
            return f"Record<string, {_type(value)}>"
        case _:
            return it.name if it.name == "Code" else f"models.{it.name}"


def _interface(name: str, doc: str, fields: Iterable[Field], absent: str) -> Lines:
    members = []
    for field in fields:
        kind = _type(field.type, is_request="undefined" in absent)
        declared = f": {kind}" if field.is_required else f"?: {kind} | {absent}"
        members += [*_doc(field.doc), f"{field.name}{declared};"]
    return [*_doc(doc), f"export interface {name} {{", *_indented(members), "}"]


def _model(api: Api, model: Model) -> Lines:
    absent = "null | undefined" if model.name in api.requests else "null"
    return _interface(model.name, model.doc, model.fields, absent)


def _query(method: Method) -> Lines:
    doc = f"The parameters of `{text.camel(method.name)}`"
    return _interface(f"{text.pascal(method.name)}Query", doc, method.query, "undefined")


def _choice(choice: Choice) -> Lines:
    values = "\n".join(f'  | "{value}"' for value in choice.values)
    return [*_doc(choice.doc), f"export type {choice.name} =", f"{values};"]


def _codes(api: Api) -> Lines:
    rows = []
    for code in api.codes:
        traits = f"transient: {code.is_transient}, final: {code.is_final}".lower()
        rows += [*_doc(code.doc[:1].upper() + code.doc[1:]), f"{code.name}: {{ {traits} }},"]
    doc = (
        "After a `transient` refusal the same call is worth making again soon. A `final` one also "
        "shows that no earlier attempt took effect"
    )
    return [*_doc(doc), "export const codes = {", *_indented(rows), "};"]


def _shape(it: Type) -> str | None:
    """How `json.ts` revives a value; `None` if it needs nothing."""
    match it:
        case Scalar():
            return _REVIVED.get(it)
        case ListOf(item):
            return _shape(item)
        case MapOf(value) if _shape(value):
            raise NotImplementedError("json.ts cannot revive the values of a map")
        case Model(name, _, fields) if any(_shape(field.type) for field in fields):
            return name
        case _:
            return None


def _shape_constant(model: Model) -> Lines:
    fields = [f"{it.name}: {shape}" for it in model.fields if (shape := _shape(it.type))]
    return [f"export const {model.name}: Shape = {{ {', '.join(fields)} }};"] if fields else []


def _local(name: str) -> str:
    return text.camel(name) + ("Name" if name in _TAKEN else "")


def _members(method: Method) -> Iterator[str]:
    name, answer = text.camel(method.name), _type(method.answer)
    arguments = {_local(it.name): _type(it.type) for it in method.path_arguments}
    if method.body:
        arguments["body"] = _type(method.body) + _default(method.body.fields)
    if method.query:
        arguments["query"] = f"models.{text.pascal(method.name)}Query{_default(method.query)}"
    arguments["options"] = f"{'KeyOptions' if method.takes_key else 'CallOptions'} = {{}}"
    signature = ", ".join(map(": ".join, arguments.items()))
    result = {
        Shape.ONE: f"{answer} & {{ replayed: boolean }}" if method.can_replay else answer,
        Shape.PAGES: f"pages.Page<{answer}>",
        Shape.WHOLE_LIST: f"{answer}[]",
        Shape.FEED: f"pages.FeedPage<{answer}>",
    }[method.shape]

    yield from ["", *_doc(method.doc), f"{name}({signature}): Promise<{result}> {{"]
    yield f"  const call = {{ {', '.join(_call(method))} }} as const;"
    if method.shape is Shape.WHOLE_LIST:
        page = f"this.transport.call<pages.Page<{answer}>>(call, options)"
        yield f"  return {page}.then((page) => page.items);"
    else:
        yield "  return this.transport.call(call, options);"
    yield "}"

    if method.shape is Shape.PAGES:
        iterator, item, start = f"iter{text.pascal(name)}", answer, "pages.items(query"
        doc = f"Gives the items of every page of `{name}`"
    elif method.shape is Shape.FEED:
        iterator, item = f"follow{text.pascal(name)}", result
        start = "pages.follow(query, options.signal"
        doc = f"Polls `{name}` until the signal aborts, and gives each page that has items"
    else:
        return
    yield from ["", *_doc(doc), f"{iterator}({signature}): AsyncGenerator<{item}, void> {{"]
    yield from [f"  return {start}, (query) => this.{name}({', '.join(arguments)}));", "}"]


def _default(fields: Iterable[Field]) -> str:
    return "" if any(field.is_required for field in fields) else " = {}"


def _call(method: Method) -> Iterator[str]:
    path = "".join(f"/{it}" if isinstance(it, str) else "/{}" for it in method.path)
    yield f'method: "{method.verb}", path: "{path}"'
    values = [
        f"prefixOf({_local(it.name)})" if it.is_prefix else _local(it.name)
        for it in method.path
        if isinstance(it, PathValue)
    ]
    if values:
        yield f"values: [{', '.join(values)}]"
    if method.is_dry_run:
        yield f"query: {{ {'...query, ' if method.query else ''}dry_run: true }}"
    elif method.query:
        yield "query"
    if method.body:
        yield "body"
    if shape := _shape(method.answer):
        is_one = method.shape is Shape.ONE
        yield f"answer: shapes.{shape}" if is_one else f"answer: {{ items: shapes.{shape} }}"
    flags = {"keyed": method.takes_key, "replays": method.can_replay, "batch": method.is_batch}
    yield from (f"{flag}: true" for flag, is_set in flags.items() if is_set)
