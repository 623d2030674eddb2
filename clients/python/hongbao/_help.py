"""What `help()` and `inspect` say of the clients' methods."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, get_args


def document_as(method: Any, build: Callable[..., object]) -> None:
    """Gives a method the name, text and arguments of the function that builds its call."""
    functools.update_wrapper(method, build, updated=())
    built = inspect.signature(build)
    # Without `self`, the first real argument would be hidden in its place.
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    (result,) = get_args(built.return_annotation)
    method.__signature__ = inspect.Signature(
        [own, *built.parameters.values()], return_annotation=result
    )
