"""What calls return. Amounts are integers in minor units, and times are aware datetimes."""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, TypeVar

T = TypeVar("T")

Split = Literal["lucky", "fair", "equal", "prizes"]
State = Literal["scheduled", "open", "finished", "expired", "cancelled", "frozen"]
OrderState = Literal["held", "confirmed", "cancelled", "expired"]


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
    payout: Literal["pending", "posted", "delivered"] | None = None
    last_error: str | None = None


@dataclass(slots=True)
class Prize:
    amount: int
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
    release_per_sec: int | None = None
    coupon_template: str | None = None
    replayed: bool = False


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
    release_per_sec: int | None = None
    reference: str | None = None
    replayed: bool = False


@dataclass(slots=True)
class SaleStatus:
    state: State
    starts_at: datetime
    now: datetime
    #: Only from the start on.
    token: str | None = None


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


@dataclass(slots=True)
class Template:
    """Where and for how long a campaign's coupons are good."""

    id: str
    valid_secs: int
    min_spend: int | None = None
    #: None for every merchant.
    merchants: list[str] | None = None
    reference: str | None = None
    replayed: bool = False


@dataclass(slots=True)
class Coupon:
    id: str
    user: str
    template: str
    amount: int
    remaining: int
    expires_at: datetime
    external: bool


@dataclass(slots=True)
class CouponPart:
    """Some of one coupon's value."""

    id: str
    amount: int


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


@dataclass(slots=True)
class RedemptionRefund:
    id: str
    redemption: str
    amount: int
    #: What the caller gives back itself.
    cash: int
    coupons: list[CouponPart]
    #: How much of `coupons` went to sponsors, because those coupons had expired.
    expired: int
    replayed: bool = False
