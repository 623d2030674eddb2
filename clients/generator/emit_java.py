"""The generated half of clients/java: models, exceptions, and the interfaces that hold methods."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from . import java_models
from .java_text import (
    WIDTH,
    class_name,
    javadoc,
    listed,
    model_imports,
    source,
    type_of,
    variable,
)
from .model import Api, Method, Model, PathValue, Shape
from .text import camel, pascal, sentence

_KEY_DOC = "Pass a key that is stored with the work, so that you can repeat the call after a crash."


@dataclass(frozen=True)
class _Parameter:
    type: str
    name: str
    #: What an overload without this parameter passes; None if there is no such overload.
    default: str | None = None


def emit(api: Api) -> dict[str, str]:
    files = java_models.codes(api) | java_models.exceptions(api)
    for choice in api.choices:
        if choice.name != "Code":
            files |= java_models.choice(choice)
    for model in api.models:
        files |= java_models.model(
            model, is_request=model.name in api.requests, is_replayable=model.name in api.replayable
        )
    queries = [query for method in api.methods if (query := _query(method))]
    for query in queries:
        files |= java_models.model(query, is_request=True)
    imports = model_imports(api, queries)
    return files | _interfaces(api, "", imports) | _interfaces(api, "Async", imports)


def _interfaces(api: Api, form: str, imports: list[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    manner = "with futures" if form else "which wait for the answer"
    names = [f"{pascal(group)}{form}Api" for group in api.groups]
    for name, (group, methods) in zip(names, api.groups.items(), strict=True):
        members = [line for method in methods for line in _methods(method, is_async=bool(form))]
        head = [*javadoc(f"The {group} calls, {manner}")]
        head.append(f"public interface {name} extends {form}Caller {{")
        files |= source("hongbao", name, [*head, *members[:-1], "}"], imports)
    head = listed(f"public interface {form}Api extends ", names, " {}")
    lines = [*javadoc(f"All the calls, {manner}"), *map(str.rstrip, head)]
    return files | source("hongbao", f"{form}Api", lines)


def _query(method: Method) -> Model | None:
    if not method.query:
        return None
    if [field.name for field in method.query] == ["limit", "cursor"]:
        return Model("PageQuery", "Which page of a list to get", method.query)
    doc = f"The query of `{camel(method.name)}`"
    return Model(f"{pascal(method.name)}Query", doc, method.query)


def _parameters(method: Method) -> list[_Parameter]:
    parameters = [_Parameter(type_of(each), variable(each.name)) for each in method.path_arguments]
    if body := method.body:
        # A body of several optional fields, such as an amendment, means nothing when it is empty.
        is_optional = [field.is_required for field in body.fields] == [False]
        default = f"{class_name(body)}.builder().build()" if is_optional else None
        parameters.append(_Parameter(class_name(body), "request", default))
    if query := _query(method):
        is_optional = not any(field.is_required for field in query.fields)
        parameters.append(_Parameter(query.name, "query", "null" if is_optional else None))
    if method.takes_key:
        parameters.append(_Parameter("String", "key", "null"))
    return parameters


def _methods(method: Method, *, is_async: bool) -> Iterator[str]:
    name, parameters, answer = camel(method.name), _parameters(method), class_name(method.answer)
    result, reading = {
        Shape.ONE: (answer, "batch" if method.is_batch else "one"),
        Shape.WHOLE_LIST: (f"List<{answer}>", "list"),
    }.get(method.shape, (f"Page<{answer}>", "page"))
    if method.frame:
        arguments = ", ".join(parameter.name for parameter in parameters)
        steps = [f"Layouts.{method.frame}({arguments})"]
        result = "Optional<Share>" if method.frame == "peek" else result
    else:
        steps = [*_route(method), f".{reading}({answer}.class)"]
    result = f"CompletableFuture<{result}>" if is_async else result
    yield from _overloads(method.doc, result, name, parameters, _chain("call(", steps, ")"))
    if reading == "page" and not is_async:
        doc = f"{sentence(method.doc)} Goes through all the pages"
        body = _chain("", [*_route(method), f".items(this, {answer}.class)"], "")
        yield from _overloads(
            doc, f"Items<{answer}>", f"iterate{pascal(method.name)}", parameters, body
        )


def _route(method: Method) -> list[str]:
    path, values = "", []
    for segment in method.path:
        if isinstance(segment, PathValue):
            path += f"/{{{segment.name}}}"
            name = variable(segment.name)
            values.append(f"Route.prefixOf({name})" if segment.is_prefix else name)
        else:
            path += f"/{segment}"
    path += "?dry_run=true" * method.is_dry_run
    steps = [f'Route.{method.verb.lower()}("{path}")']
    steps += [f".at({', '.join(values)})"] * bool(values)
    steps += [".query(query)"] * bool(method.query) + [".body(request)"] * bool(method.body)
    return steps + [".key(key)"] * method.takes_key


def _chain(before: str, steps: list[str], after: str) -> list[str]:
    line = f"    return {before}{''.join(steps)}{after};"
    if len(line) <= WIDTH:
        return [line]
    lines = [f"    return {before}{steps[0]}", *(f"        {step}" for step in steps[1:])]
    return [*lines[:-1], f"{lines[-1]}{after};"]


def _overloads(
    doc: str, result: str, name: str, parameters: list[_Parameter], body: list[str]
) -> Iterator[str]:
    """The full method, and one without each of the optional parameters at its end."""
    optional = list(itertools.takewhile(lambda each: each.default, reversed(parameters)))
    for count in range(len(parameters) - len(optional), len(parameters) + 1):
        given, left_out = parameters[:count], parameters[count:]
        has_key = any(each.name == "key" for each in given)
        yield from javadoc(f"{sentence(doc)} {_KEY_DOC}" if has_key else doc, "  ")
        declared = [f"{each.type} {each.name}" for each in given]
        yield from listed(f"  default {result} {name}(", declared, ") {")
        passed = [each.name for each in given] + [str(each.default) for each in left_out]
        yield from listed(f"    return {name}(", passed, ");") if left_out else body
        yield from ("  }", "")
