"""Lists, a page at a time or an item at a time."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Generic, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(slots=True)
class Page(Generic[T]):
    """One part of a list. `next` is the cursor of the part after it."""

    items: list[T]
    next: str | None


def each(method: Callable[P, Page[T]], /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
    """Every item of a list, as in `each(client.shares, envelope.id)`. It reads pages as needed."""
    while True:
        page = method(*args, **kwargs)
        yield from page.items
        if _is_last(page, kwargs.get("cursor")):
            return
        kwargs["cursor"] = page.next


async def each_async(
    method: Callable[P, Awaitable[Page[T]]], /, *args: P.args, **kwargs: P.kwargs
) -> AsyncIterator[T]:
    """`each`, for a method of `AsyncClient`."""
    while True:
        page = await method(*args, **kwargs)
        for item in page.items:
            yield item
        if _is_last(page, kwargs.get("cursor")):
            return
        kwargs["cursor"] = page.next


def _is_last(page: Page[T], cursor: object) -> bool:
    """The feed has no end, but its cursor stands still after the newest event."""
    return page.next in (None, cursor)
