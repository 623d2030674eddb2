"""The check of a webhook's signature, as Standard Webhooks defines it."""

import base64
import hmac
import json
import re
import time
from collections.abc import Mapping
from typing import Any

_TOLERANCE_SECS = 300


class InvalidWebhook(Exception):
    """The POST is not from a daemon that knows the secret, or it is too old."""


def verify_webhook(secret: str, headers: Mapping[str, str], body: bytes) -> list[dict[str, Any]]:
    """The events of a POST, or `InvalidWebhook`. `body` is the bytes as they arrived."""
    key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    if not key:
        raise ValueError("the webhook's secret is empty")
    given = {name.lower(): value for name, value in headers.items()}
    message_id, timestamp, signatures = (
        given.get(f"webhook-{name}", "").encode(errors="replace")
        for name in ["id", "timestamp", "signature"]
    )
    is_time = re.fullmatch(b"[0-9]{1,18}", timestamp)
    if not is_time or abs(time.time() - int(timestamp)) > _TOLERANCE_SECS:
        raise InvalidWebhook("webhook-timestamp is not within five minutes of now")
    digest = hmac.digest(key, b".".join([message_id, timestamp, body]), "sha256")
    expected = b"v1," + base64.b64encode(digest)
    if not any(hmac.compare_digest(it, expected) for it in signatures.split()):
        raise InvalidWebhook("no webhook-signature matches")
    events: list[dict[str, Any]] = json.loads(body)["items"]
    return events
