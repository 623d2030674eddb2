"""Does what the shared cases ask, through the Python client. ../README.md has the protocol."""

import dataclasses
import json
import sys

import hongbao


class Driver:
    """A method for each `op` that is not simply the client's method of that name."""

    client = None

    def open(self, binary, http, api_key, timeout_ms, attempt_timeout_ms, retries):
        if self.client:
            self.client.close()
        options = hongbao.Options(
            timeout=timeout_ms / 1000, attempt_timeout=attempt_timeout_ms / 1000, retries=retries
        )
        self.client = hongbao.Client(binary, api_key, options)
        return {}

    def crowd(self, envelope, token, users):
        claims = (hongbao.calls.claim(envelope, token, user) for user in users)
        return {"results": [outcome(result) for result in self.client.pipeline(claims)]}

    def all_shares(self, **arguments):
        return {"users": [it.user for it in hongbao.each(self.client.shares, **arguments)]}

    def all_entries_of(self, **arguments):
        return {"amounts": [it.amount for it in hongbao.each(self.client.entries, **arguments)]}

    def all_orders(self, **arguments):
        return {"ids": [it.id for it in hongbao.each(self.client.orders, **arguments)]}

    def verify_webhook(self, secret, body, **headers):
        headers = {f"Webhook-{name}": value for name, value in headers.items()}
        try:
            events = hongbao.verify_webhook(secret, headers, body.encode())
        except hongbao.InvalidWebhook:
            return {"valid": False}
        return {"valid": True, "ids": [event["id"] for event in events]}


def outcome(result):
    if isinstance(result, hongbao.Error):
        fields = "code", "idempotency_key", "envelope"
        return {"error": {name: getattr(result, name) for name in fields}}
    return {"ok": result if isinstance(result, dict) else dataclasses.asdict(result)}


driver = Driver()
for line in sys.stdin.buffer:
    call = json.loads(line)
    op = call.pop("op")
    try:
        result = (getattr(driver, op, None) or getattr(driver.client, op))(**call)
    except hongbao.Error as error:
        result = error
    print(json.dumps(outcome(result), default=str), flush=True)
