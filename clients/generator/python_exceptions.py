"""Where the Python client differs from what the document alone would give.

Most of it keeps the promises of release 0.1.0. A new call needs no entry here.
"""

#: `pipeline` makes many claims, and retries each one alone.
OMITTED_METHODS = {"claim_many"}
#: Their answers, or the items of those, are plain dicts.
PLAIN_ANSWERS = {"check_send", "events"}
#: Optional arguments that may be given by position.
POSITIONAL = {
    "all_entries": ["from", "to"],
    "create_coupon_template": ["valid_secs"],
    "extend_order": ["hold_secs"],
    "statement": ["from", "to"],
    "summary": ["from", "to"],
}
#: Other names of models.
ALIASES = {"Template": "CouponTemplate"}
#: An answer's model that is one class with a request's, so that it can be sent again.
FOLDED = {"Tier": "Prize"}
#: The optional fields that come first. A frame's reader gives them by position, which is faster.
LEADING = {"Share": ["part", "coupon", "replayed"], "Order": ["reference", "replayed"]}
#: What a field means when the daemon, or an older one, leaves it out.
DEFAULTS = {
    ("Coupon", "state"): '"available"',
    ("CouponTemplate", "single_use"): "False",
    ("Entry", "money"): "None",
    ("Envelope", "amendments"): "0",
    ("Envelope", "top_ups"): "0",
    ("Order", "returned"): "0",
    ("Redemption", "state"): '"confirmed"',
    ("SaleStatus", "available"): "False",
    ("Share", "part"): "0",
}
