"""The API as every emitter sees it. Names are the wire's: snake_case, and PascalCase for types."""

import enum
from dataclasses import dataclass


class Scalar(enum.Enum):
    STRING = enum.auto()
    #: Below 2^53, so even a double holds it.
    INTEGER = enum.auto()
    #: A balance or a total, which can pass 2^53 and fits a signed 64-bit integer.
    SUM = enum.auto()
    #: A sum over all time, which can pass 2^63.
    BIG_SUM = enum.auto()
    FLOAT = enum.auto()
    BOOLEAN = enum.auto()
    #: RFC 3339.
    TIME = enum.auto()


@dataclass(frozen=True)
class Choice:
    """A string with known values. A newer daemon may answer with another."""

    name: str
    doc: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class ListOf:
    item: "Type"


@dataclass(frozen=True)
class MapOf:
    """Its keys are strings."""

    value: "Type"


@dataclass(frozen=True)
class Field:
    name: str
    type: "Type"
    #: Otherwise it may be absent or null, which mean the same.
    is_required: bool
    doc: str = ""


@dataclass(frozen=True)
class Model:
    """A JSON object. One of several shapes has the fields of them all."""

    name: str
    doc: str
    #: The required ones first, in the order declared.
    fields: tuple[Field, ...]


Type = Scalar | Choice | ListOf | MapOf | Model


@dataclass(frozen=True)
class PathValue:
    """A segment of a path that the string argument `name` fills."""

    name: str
    #: Only the argument's text before its first `-`: an order's id starts with its sale's.
    is_prefix: bool = False


class Shape(enum.Enum):
    """How a method's `answer` arrives."""

    ONE = enum.auto()
    #: As `{"items": [answer], "next": cursor}`, until `next` is null.
    PAGES = enum.auto()
    #: As one such page. The method takes no cursor.
    WHOLE_LIST = enum.auto()
    #: As pages whose `next` is never null.
    FEED = enum.auto()


@dataclass(frozen=True)
class Method:
    name: str
    #: One line, without a full stop.
    doc: str
    #: The feature, such as `envelopes`.
    group: str
    #: `GET` or `POST`.
    verb: str
    #: The segments, starting with `v1`.
    path: tuple[str | PathValue, ...]
    #: The arguments in the path, in order.
    path_arguments: tuple[Field, ...]
    #: The query string's arguments, with a list's `limit` and `cursor` last.
    query: tuple[Field, ...]
    #: Always send `dry_run=true` in the query string.
    is_dry_run: bool
    body: Model | None
    #: It needs an idempotency key, which the client makes once if the caller gives none.
    takes_key: bool
    answer: Model
    shape: Shape
    #: The answer may be marked as a replay, outside its JSON.
    can_replay: bool
    #: The body has one list, and the answer's `results` has one result for each of its items.
    is_batch: bool
    #: `claim`, `peek` or `order`, if the binary protocol has a frame for this call alone.
    frame: str | None


@dataclass(frozen=True)
class Code:
    """A kind of refusal."""

    name: str
    #: In the binary protocol.
    number: int
    status: int
    doc: str
    #: The same call is worth making again soon.
    is_transient: bool
    #: It also shows that no earlier attempt of the same call took effect.
    is_final: bool


@dataclass(frozen=True)
class Api:
    version: str
    methods: tuple[Method, ...]
    #: All that the methods need, each after those that it holds.
    models: tuple[Model, ...]
    #: Those that the methods need. The one named `Code` has the names of `codes`.
    choices: tuple[Choice, ...]
    codes: tuple[Code, ...]
    #: The names of the models that callers build, and of those that they get. Some are both.
    requests: frozenset[str]
    answers: frozenset[str]
    #: The names of the models that need a `replayed` flag besides their fields.
    replayable: frozenset[str]

    @property
    def groups(self) -> dict[str, list[Method]]:
        groups: dict[str, list[Method]] = {}
        for method in self.methods:
            groups.setdefault(method.group, []).append(method)
        return groups
