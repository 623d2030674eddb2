"""Spreads the models over the features, so that no generated file grows long."""

from .model import Api, ListOf, MapOf, Model, Type


def models_by_group(api: Api) -> dict[str, list[Model]]:
    """Each model belongs to the first group whose methods need it."""
    groups: dict[str, list[Model]] = {}
    seen: set[str] = set()

    def add(group: str, it: Type | None) -> None:
        match it:
            case ListOf(inner) | MapOf(inner):
                add(group, inner)
            case Model(name, _, fields) if name not in seen:
                seen.add(name)
                groups.setdefault(group, []).append(it)
                for field in fields:
                    add(group, field.type)

    for method in api.methods:
        add(method.group, method.body)
        add(method.group, method.answer)
    return groups
