"""The Python client: a function in `calls` for each method, which both clients then offer."""

from . import python_models
from .model import Api, Field, ListOf, Method, PathValue, Shape
from .python_exceptions import OMITTED_METHODS, PLAIN_ANSWERS, POSITIONAL
from .python_source import annotation, bracketed, docstring, identifier, module
from .text import sentence

_CALLS_DOC = """\
The API's calls. Each is a method of both clients; here it only builds a `Call` for `pipeline`.

A call that takes a `key` makes one up when given none. That covers the client's own retries; to be
safe across a restart of the caller too, pass a key that is stored with the work.
"""
_IMPORTS = {"..": ["_request", "models"], ".._request": ["Call", "prefix", "segment"]}


def emit(api: Api) -> dict[str, str]:
    groups = {
        group: [it for it in methods if it.name not in OMITTED_METHODS]
        for group, methods in api.groups.items()
    }
    files = python_models.files(api, groups) | {"calls/__init__.py": _package(groups)}
    for group, methods in groups.items():
        body = "\n\n\n".join(_function(it) for it in methods if not it.frame)
        files[f"calls/_{group}.py"] = module(f"The calls for {group}.", body, _IMPORTS)
    return {f"hongbao/{name}": text for name, text in files.items()}


def _package(groups: dict[str, list[Method]]) -> str:
    names = ["call", *(it.name for methods in groups.values() for it in methods)]
    lines = [
        "from .._methods import Method",
        "from .._request import Call as Call",
        *(f"from ._{name} import *" for name in sorted(["by_hand", *groups])),
        "\n\nclass Methods:",
        *docstring("What `Client` and `AsyncClient` both have"),
        "",
        *(f"    {name} = Method({name})" for name in names),
    ]
    return module(_CALLS_DOC, "\n".join(lines))


def _function(method: Method) -> str:
    arguments = [
        *method.path_arguments,
        *(method.body.fields if method.body else ()),
        *method.query,
    ]
    positional = [it for it in arguments if it.is_required]
    positional += [it for it in arguments if it.name in POSITIONAL.get(method.name, [])]
    keywords = [_parameter(method, it) for it in arguments if it not in positional]
    keywords += ["key: str | None = None"] * method.takes_key
    parameters = [_parameter(method, it) for it in positional] + ["*"] * bool(keywords) + keywords

    shape = _shape(method)
    result, build = (f"list[{shape}]", "batch") if method.is_batch else (shape, "to")
    details = [f"`{identifier(it.name)}`: {sentence(it.doc)}" for it in arguments if it.doc]
    parts = [shape, f'"{method.verb}"', _path(method), *_named_parts(method)]
    lines = [
        bracketed(f"def {method.name}(", parameters, f") -> Call[{result}]:"),
        *docstring(method.doc, details),
        "    " + bracketed(f"return _request.{build}(", parts, ")", indent=4),
    ]
    return "\n".join(lines)


def _parameter(method: Method, argument: Field) -> str:
    if method.is_batch and isinstance(argument.type, ListOf):
        kind = f"Iterable[{annotation(argument.type.item, 'models.')} | Mapping[str, object]]"
    else:
        kind = annotation(argument.type, "models.", is_argument=True)
    return f"{identifier(argument.name)}: {kind}{'' if argument.is_required else ' | None = None'}"


def _shape(method: Method) -> str:
    model = python_models.result_of(method) if method.is_batch else method.answer
    item = "dict[str, Any]" if method.name in PLAIN_ANSWERS else annotation(model, "models.")
    return item if method.shape is Shape.ONE else f"models.Page[{item}]"


def _path(method: Method) -> str:
    def filled(value: PathValue) -> str:
        function = "prefix" if value.is_prefix else "segment"
        return f"{{{function}('{value.name}', {identifier(value.name)})}}"

    path = "/".join(it if isinstance(it, str) else filled(it) for it in method.path)
    return f'f"/{path}"' if method.path_arguments else f'"/{path}"'


def _named_parts(method: Method) -> list[str]:
    def entry(it: Field) -> str:
        is_iterable = method.is_batch and isinstance(it.type, ListOf)
        return f'"{it.name}": ' + (f"list({it.name})" if is_iterable else identifier(it.name))

    query = [*map(entry, method.query), *['"dry_run": True'] * method.is_dry_run]
    body = [*map(entry, method.body.fields)] if method.body else []
    named = {"query": query, "body": body}
    parts = [bracketed(f"{name}={{", it, "}", indent=8) for name, it in named.items() if it]
    return parts + ["key=_request.key_or_new(key)"] * method.takes_key
