"""What calls return. Amounts are integers in minor units, and times are aware datetimes."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, Literal, TypeVar

T = TypeVar("T")

Split = Literal["lucky", "fair", "equal", "prizes"]
State = Literal["scheduled", "open", "finished", "expired", "cancelled", "frozen"]
OrderState = Literal["held", "confirmed", "cancelled", "expired"]
CouponState = Literal["available", "held", "spent", "expired"]
MoneyKind = Literal["wallet", "external", "coupons"]
Payout = Literal["pending", "posted", "delivered", "skipped", "paid", "failed"]
PayoutState = Literal["paid", "failed"]


@dataclass(slots=True)
class Page(Generic[T]):
    """One stretch of a list. `next` is the cursor of the stretch after it."""

    items: list[T]
    next: str | None


@dataclass(slots=True)
class Share:
    id: str
    user: str
    amount: int
    position: int
    claimed_at: datetime
    attempt: int
    part: int = 0
    coupon: str | None = None
    #: The user had it before this attempt, perhaps from an earlier attempt of the same call.
    replayed: bool = False
    payout: Payout | None = None
    #: Why the payout failed, or why the webhook is stuck.
    last_error: str | None = None


@dataclass(slots=True)
class Peeked:
    """One result of `peek_many`: a `status`, or the `code` and `detail` of a refusal."""

    #: `available`, `claimed`, or the code that a claim would get.
    status: str | None = None
    share: Share | None = None
    code: str | None = None
    detail: str | None = None


@dataclass(slots=True)
class Prize:
    amount: int
    count: int
    #: How many nobody has won. Only an envelope's `prizes` have it.
    remaining: int | None = field(default=None, compare=False)


@dataclass(slots=True)
class Round:
    """From `starts_at` up to but not including `ends_at`."""

    starts_at: datetime
    ends_at: datetime
    #: The shares that come out in it, besides those that earlier rounds have left.
    count: int


@dataclass(slots=True)
class Envelope:
    id: str
    token: str
    sender: str
    total: int
    count: int
    split: Split
    min_share: int
    created_at: datetime
    starts_at: datetime
    ttl_secs: int
    expires_at: datetime
    parts: int
    attempts: int
    max_wins: int
    #: A claim needs the passphrase.
    locked: bool
    state: State
    claimed_count: int
    claimed_amount: int
    refunded: int
    luckiest: Share | None = None
    max_share: int | None = None
    prizes: list[Prize] | None = None
    greeting: str | None = None
    recipients: list[str] | None = None
    group: str | None = None
    payment_id: str | None = None
    reference: str | None = None
    win_rate: float | None = None
    release_per_sec: float | None = None
    coupon_template: str | None = None
    replayed: bool = False
    rounds: list[Round] | None = None
    #: The round that is running, from 1.
    round: int | None = None
    max_wins_per_round: int | None = None
    metadata: dict[str, str] | None = None
    #: How many amendments the terms include, and how many of those were top-ups.
    amendments: int = 0
    top_ups: int = 0
    #: When an amendment last set `release_per_sec`.
    release_from: datetime | None = None


@dataclass(slots=True)
class Amendment:
    """A change to an envelope. What it left as it was is None."""

    number: int
    at: datetime
    #: The name of the API key that asked for it.
    key_name: str
    add_total: int | None = None
    add_count: int | None = None
    add_prizes: list[Prize] | None = None
    payment_id: str | None = None
    win_rate: float | None = None
    release_per_sec: float | None = None
    expires_at: datetime | None = None
    reference: str | None = None


@dataclass(slots=True)
class Receipt:
    """A deposit or a withdrawal, and the balance after it."""

    id: str
    balance: int
    replayed: bool = False


@dataclass(slots=True)
class Total:
    count: int
    amount: int


@dataclass(slots=True)
class Wallet:
    balance: int
    sent: Total
    received: Total


@dataclass(slots=True)
class Summary:
    """What a user sent and won in a span of time."""

    sent: Total
    #: Shares of cash.
    received: Total
    coupons: Total
    #: The envelopes that finished with this user as the luckiest.
    luckiest_count: int


@dataclass(slots=True)
class Entry:
    id: str
    kind: str
    user: str
    #: Positive when the user gains.
    amount: int
    external: bool
    at: datetime
    envelope: str | None = None
    #: The coupon that was won, or that expired.
    coupon: str | None = None
    reference: str | None = None
    payment_id: str | None = None
    money: MoneyKind | None = None
    #: In a claim: who sent the envelope, and its reference.
    sender: str | None = None
    envelope_reference: str | None = None
    #: For an entry that the caller pays out. `all_entries` does not give it.
    payout: Payout | None = None


@dataclass(slots=True, kw_only=True)
class FailedPayout(Entry):
    #: When the failure was last reported.
    failed_at: datetime
    reason: str | None = None


@dataclass(slots=True)
class PayoutReport:
    #: The entry's id.
    id: str
    state: PayoutState
    reason: str | None = None


@dataclass(slots=True)
class PayoutResult:
    """The entry's `state` now, or the `code` and `detail` of a refusal."""

    id: str
    state: PayoutState | None = None
    code: str | None = None
    detail: str | None = None


@dataclass(slots=True)
class Statement:
    """The money held in envelopes, from `from_` up to but not including `to`."""

    from_: datetime
    to: datetime
    opening: int
    funded: int
    claimed: int
    refunded: int
    closing: int
    #: Nothing can change these figures any more.
    complete: bool


@dataclass(slots=True)
class Currency:
    """One unit is ten to the `exponent` minor units."""

    code: str
    exponent: int


@dataclass(slots=True)
class Sale:
    """`available`, `held` and `sold` add up to `stock`."""

    id: str
    state: State
    stock: int
    available: int
    held: int
    sold: int
    per_user_limit: int
    hold_secs: int
    created_at: datetime
    starts_at: datetime
    ttl_secs: int
    expires_at: datetime
    #: Only from the start on.
    token: str | None = None
    release_per_sec: float | None = None
    reference: str | None = None
    replayed: bool = False
    hold_secs_max: int | None = None
    metadata: dict[str, str] | None = None


@dataclass(slots=True)
class SaleAmendment:
    """A change to a sale. What it left as it was is None."""

    number: int
    at: datetime
    #: The name of the API key that asked for it.
    key_name: str
    add_stock: int | None = None
    per_user_limit: int | None = None
    release_per_sec: float | None = None
    hold_secs: int | None = None
    expires_at: datetime | None = None
    reference: str | None = None


@dataclass(slots=True)
class SaleStatus:
    state: State
    starts_at: datetime
    now: datetime
    #: Only from the start on.
    token: str | None = None
    #: An order for one could succeed now.
    available: bool = False


@dataclass(slots=True)
class Order:
    id: str
    sale: str
    user: str
    quantity: int
    state: OrderState
    created_at: datetime
    #: When the hold lapses, or would have.
    expires_at: datetime
    reference: str | None = None
    replayed: bool = False
    #: How many of `quantity` the buyer has returned.
    returned: int = 0


@dataclass(slots=True)
class Block:
    user: str
    blocked_at: datetime | None = None


@dataclass(slots=True)
class Blocked:
    items: list[Block]
    #: How many held orders this call cancelled.
    released: int
    #: The sales that were passed over, because they are frozen.
    frozen_sales: list[str]


@dataclass(slots=True)
class Released:
    #: How many held orders this call cancelled.
    released: int


@dataclass(slots=True)
class Template:
    """Where and for how long a campaign's coupons are good."""

    id: str
    valid_secs: int | None = None
    min_spend: int | None = None
    #: None for every merchant.
    merchants: list[str] | None = None
    reference: str | None = None
    replayed: bool = False
    valid_until: datetime | None = None
    single_use: bool = False
    max_per_checkout: int | None = None


@dataclass(slots=True)
class Coupon:
    id: str
    user: str
    template: str
    amount: int
    remaining: int
    expires_at: datetime
    external: bool
    state: CouponState = "available"
    #: The redemption that holds it.
    held_by: str | None = None


@dataclass(slots=True)
class CouponPart:
    """Some of one coupon's value."""

    id: str
    amount: int
    #: The rest of a single-use coupon, which goes back to its sponsor.
    unused: int | None = None


@dataclass(slots=True)
class Quote:
    """How a purchase is paid: `covered` by coupons, and the rest `due` to the caller."""

    user: str
    merchant: str
    amount: int
    covered: int
    due: int
    coupons: list[CouponPart]


@dataclass(slots=True)
class Redemption(Quote):
    id: str
    #: Of the whole `amount`, cash included.
    refunded: int
    at: datetime
    reference: str | None = None
    replayed: bool = False
    state: OrderState = "confirmed"
    #: When the hold lapses, or would have. None if it was confirmed at once.
    expires_at: datetime | None = None


@dataclass(slots=True)
class RedemptionRefund:
    id: str
    redemption: str
    amount: int
    #: What the caller gives back itself.
    cash: int
    coupons: list[CouponPart]
    #: How much of `coupons` went to sponsors, because those coupons had expired, or are
    #: single-use and only part of the bill was refunded.
    expired: int
    replayed: bool = False
