"""The calls for coupons."""

from collections.abc import Sequence
from datetime import datetime

from .._request import Call, _call, _target
from ..models import (
    Coupon,
    CouponState,
    Page,
    Quote,
    Redemption,
    RedemptionRefund,
    Template,
)


def create_coupon_template(
    valid_secs: int | None = None,
    *,
    valid_until: datetime | None = None,
    single_use: bool | None = None,
    max_per_checkout: int | None = None,
    min_spend: int | None = None,
    merchants: Sequence[str] | None = None,
    reference: str | None = None,
    key: str | None = None,
) -> Call[Template]:
    """Needs `valid_secs`, `valid_until` or both. A coupon expires at the earlier of the two."""
    body = {
        "valid_secs": valid_secs,
        "valid_until": valid_until,
        "single_use": single_use,
        "max_per_checkout": max_per_checkout,
        "min_spend": min_spend,
        "merchants": merchants,
        "reference": reference,
    }
    return _call(Template, "POST", _target("coupon-templates"), body, key)


def coupon_template(template: str) -> Call[Template]:
    return _call(Template, "GET", _target("coupon-templates", template))


def coupon(coupon: str) -> Call[Coupon]:
    return _call(Coupon, "GET", _target("coupons", coupon))


def coupons(
    user: str,
    *,
    state: CouponState | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[Page[Coupon]]:
    """The user's coupons in one state, by default `available`, the soonest to expire first."""
    target = _target("users", user, "coupons", state=state, limit=limit, cursor=cursor)
    return _call(Page[Coupon], "GET", target)


def quote(
    user: str, merchant: str, amount: int, *, coupons: Sequence[str] | None = None
) -> Call[Quote]:
    """How `redeem` would pay now. Nothing is spent."""
    body = {"user": user, "merchant": merchant, "amount": amount, "coupons": coupons}
    return _call(Quote, "POST", _target("redemptions", dry_run="true"), body)


def redeem(
    user: str,
    merchant: str,
    amount: int,
    *,
    coupons: Sequence[str] | None = None,
    hold_secs: int | None = None,
    reference: str | None = None,
    key: str | None = None,
) -> Call[Redemption]:
    """Pays as much of a purchase as the named coupons cover; by default, any that apply.

    With `hold_secs` it only reserves them, until it is confirmed, is cancelled or lapses.
    """
    body = {
        "user": user,
        "merchant": merchant,
        "amount": amount,
        "coupons": coupons,
        "hold_secs": hold_secs,
        "reference": reference,
    }
    return _call(Redemption, "POST", _target("redemptions"), body, key)


def redemption(redemption: str) -> Call[Redemption]:
    return _call(Redemption, "GET", _target("redemptions", redemption))


def find_redemptions(
    reference: str, *, limit: int | None = None, cursor: str | None = None
) -> Call[Page[Redemption]]:
    """The redemptions with this reference, newest first."""
    target = _target("redemptions", reference=reference, limit=limit, cursor=cursor)
    return _call(Page[Redemption], "GET", target)


def confirm_redemption(redemption: str) -> Call[Redemption]:
    """Spends the coupons that it holds."""
    return _call(Redemption, "POST", _target("redemptions", redemption, "confirm"))


def cancel_redemption(redemption: str) -> Call[Redemption]:
    """Gives a hold's coupons back. A redemption in another state is returned as it is."""
    return _call(Redemption, "POST", _target("redemptions", redemption, "cancel"))


def refund_redemption(
    redemption: str, amount: int, *, reference: str | None = None, key: str | None = None
) -> Call[RedemptionRefund]:
    """Undoes part or all of a redemption."""
    body = {"amount": amount, "reference": reference}
    return _call(RedemptionRefund, "POST", _target("redemptions", redemption, "refunds"), body, key)
