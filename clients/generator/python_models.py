"""The Python client's `models` package and its codes."""

from .document import with_parts
from .model import Api, Choice, Field, ListOf, MapOf, Method, Model, Scalar, Type
from .python_exceptions import ALIASES, DEFAULTS, FOLDED, LEADING, PLAIN_ANSWERS
from .python_source import annotation, bracketed, docstring, from_import, identifier, module
from .text import comment, sentence

_REPLAYED = Field(
    "replayed", Scalar.BOOLEAN, False, "An earlier call or attempt had already done this."
)


def files(api: Api, methods: dict[str, list[Method]]) -> dict[str, str]:
    """Each model is in the module of the first group that needs it."""
    choices = [it for it in api.choices if it.name != "Code"]
    names = {".._codes": ["Code"], "._choices": [it.name for it in choices]}
    made = {"_choices": module("The strings with known values.", "\n".join(map(_choice, choices)))}
    placed = set(FOLDED)
    for group, its_methods in methods.items():
        needed = with_parts(model for method in its_methods for model in _classes_for(method))
        if models := [it for it in needed if it.name not in placed]:
            body = "\n\n\n".join(_class(api, it) for it in models)
            made[f"_{group}"] = module(f"The models for {group}.", body, _in_order(names))
            names[f"._{group}"] = [it.name for it in models]
            placed.update(names[f"._{group}"])
    made["__init__"] = _package(_in_order(names | {".._codes": [], ".._pages": ["Page"]}))
    return {f"models/{name}.py": text for name, text in made.items()} | {"_codes.py": _codes(api)}


def result_of(batch: Method) -> Model:
    (result,) = _parts(next(it.type for it in batch.answer.fields if it.name == "results"))
    return result


def _classes_for(method: Method) -> list[Model]:
    """A body needs no class, since its fields are the method's arguments."""
    arguments = method.body.fields if method.body else ()
    needed = [model for it in arguments for model in _parts(it.type)]
    if method.name not in PLAIN_ANSWERS and method.frame != "peek":
        needed.append(result_of(method) if method.is_batch else method.answer)
    return needed


def _parts(kind: Type) -> list[Model]:
    match kind:
        case ListOf(inner) | MapOf(inner):
            return _parts(inner)
        case _:
            return [kind] if isinstance(kind, Model) else []


def _in_order(names: dict[str, list[str]]) -> dict[str, list[str]]:
    return {name: names[name] for name in sorted(names) if names[name]}


def _choice(choice: Choice) -> str:
    values = bracketed(f"{choice.name} = Literal[", [f'"{it}"' for it in choice.values], "]")
    return "\n".join([*comment(sentence(choice.doc), "#: "), values])


def _class(api: Api, model: Model) -> str:
    fields = {it.name: it for it in model.fields}
    defaults = {it.name: "None" for it in model.fields if not it.is_required}
    defaults |= {name: value for (owner, name), value in DEFAULTS.items() if owner == model.name}
    if model.name in api.replayable:
        fields["replayed"], defaults["replayed"] = _REPLAYED, "False"
    for folded in (it for it in api.models if FOLDED.get(it.name) == model.name):
        for extra in (it for it in folded.fields if it.name not in fields):
            fields[extra.name] = extra
            defaults[extra.name] = "field(default=None, compare=False)"

    lines = ["@dataclass(slots=True)", f"class {model.name}:"]
    lines += [*docstring(model.doc), ""] if model.doc else []
    required = [name for name in fields if name not in defaults]
    for name in dict.fromkeys([*required, *LEADING.get(model.name, []), *fields]):
        line = f"    {identifier(name)}: {annotation(fields[name].type)}"
        if default := defaults.get(name):
            line += f" | None = {default}" if "None" in default else f" = {default}"
        lines += [*comment(sentence(fields[name].doc), "    #: "), line]
    return "\n".join(lines)


def _package(names: dict[str, list[str]]) -> str:
    exported = sorted([*ALIASES, *(name for group in names.values() for name in group)])
    parts = [
        "\n".join(from_import(*it) for it in names.items()),
        "\n".join(f"{alias} = {name}" for alias, name in ALIASES.items()),
        bracketed("__all__ = [", [f'"{name}"' for name in exported], "]"),
    ]
    doc = "What calls take and return. Amounts are integers in minor units, and times have a zone."
    return module(doc, "\n\n".join(parts))


def _codes(api: Api) -> str:
    lines = ["class Code(StrEnum):", *docstring("A refusal's stable name"), ""]
    for code in api.codes:
        lines += [*comment(code.doc, "    #: "), f'    {code.name.upper()} = "{code.name}"']
    members = {code: f"Code.{code.name.upper()}" for code in api.codes}
    lines += [
        "\n\n#: By their numbers in the binary protocol.",
        bracketed("BY_NUMBER = {", [f"{it.number}: {members[it]}" for it in api.codes], "}"),
        "#: The same call is worth making again soon.",
        bracketed("TRANSIENT = {", [members[it] for it in api.codes if it.is_transient], "}"),
        "#: These also show that no earlier attempt of the same call took effect.",
        bracketed("FINAL = {", [members[it] for it in api.codes if it.is_final], "}"),
    ]
    return module("The kinds of refusal.", "\n".join(lines))
