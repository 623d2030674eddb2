"""Runs schemathesis against a daemon: no 5xx, and no answer outside the daemon's own document.

Random ids name nothing, so each operation starts from a call that is known to succeed. Generated
cases are sent as they are, and then a field at a time within that call.
"""

import copy
import os
import time
import unittest
import uuid
from functools import cached_property

import hypothesis
import requests
import schemathesis
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

BASE = f"http://{os.environ['HONGBAO_HTTP']}"
KEY = os.environ["HONGBAO_API_KEY"]
PATIENCE_SECS = 90
SCOPES = {"read", "claim", "send", "redeem", "funds", "admin"}
FILTERS = {"payment_id", "reference", "state"}
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


def named(name):
    return {"$ref": f"#/components/schemas/{name}"}


def exact(published):
    """The document, also with the facts that it keeps in extensions for the generators' sake.

    An answer must then fit both the published schema and one exact form, and have no other field.
    """
    document = copy.deepcopy(published)
    components = document["components"]
    for model in components["schemas"].values():
        if "properties" in model:
            model["additionalProperties"] = False
        if variants := model.get("x-hongbao-variants"):
            model["oneOf"] = [named(variant) for variant in variants]

    def narrow(response, more):
        for content in response["content"].values():
            content["schema"] = {"allOf": [content["schema"], more]}

    for name, response in components["responses"].items():
        status = int(name.removeprefix("Problem"))
        codes = document["x-hongbao-codes"]
        names = [code["name"] for code in codes if code["status"] == status]
        fields = {"status": {"const": status}, "code": {"enum": names}}
        narrow(response, {"properties": fields})
    for methods in document["paths"].values():
        for spec in methods.values():
            if dry_run := spec.get("x-hongbao-dry-run"):
                made = spec["x-hongbao-answer"]
                narrow(spec["responses"]["200"], named(dry_run["schema"]))
                narrow(spec["responses"]["201"], named(made["schema"]))
    return document


session = requests.Session()
session.trust_env = False
document = session.get(f"{BASE}/v1/openapi.json", timeout=PATIENCE_SECS).json()
schema = schemathesis.openapi.from_dict(exact(document))
schema.config.generation.update(with_security_parameters=False)


def fresh():
    return uuid.uuid4().hex


def until(attempt, is_final):
    deadline = time.monotonic() + PATIENCE_SECS
    while not is_final(result := attempt()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return result


def send(case, key=KEY):
    """Repeats a call that got `busy` or `unknown`, as a client would."""
    headers = {"Authorization": f"Bearer {key}"}
    response = until(
        lambda: case.call(BASE, session, headers, timeout=PATIENCE_SECS),
        lambda it: it.status_code < 500 or it.json()["code"] not in ("busy", "unknown"),
    )
    case.validate_response(response, checks=CHECKS)
    return response


def build(operation, path=None, body=None, query=None):
    content = {} if body is None else {"body": body, "media_type": "application/json"}
    headers = {"Idempotency-Key": fresh()}
    return operation.Case(path_parameters=path, query=query, headers=headers, **content)


def call(name, path=None, body=None):
    response = send(build(schema.find_operation_by_id(name), path, body))
    assert response.status_code < 300, f"{name}: {response.text}"
    return response.json()


class World:
    """Real things for one operation to work on, each made when it is first needed."""

    @cached_property
    def user(self):
        user = f"红-{fresh()}"
        call("Deposit", {"user": user}, {"amount": 10**12})
        return user

    @cached_property
    def envelope(self):
        terms = {
            "sender": self.user,
            "total": 9000,
            "count": 90,
            "coupon_template": self.template,
            "reference": self.user,
        }
        return self.send_and_claim(terms | {"parts": 2, "greeting": "🧧"})

    @cached_property
    def finished(self):
        return self.send_and_claim({"sender": self.user, "total": 5, "count": 1})

    def failed_payout(self):
        terms = {"sender": self.user, "total": 5, "count": 1, "payment_id": fresh()}
        share = f"{self.send_and_claim(terms)['id']}-1"
        report = {"id": share, "state": "failed", "reason": "card closed"}
        answer = call("ReportPayouts", body={"items": [report]})
        assert answer["results"] == [{"id": share, "state": "failed"}], answer
        return report

    def send_and_claim(self, terms):
        envelope = call("Send", body=terms)
        call(
            "Claim",
            {"id": envelope["id"]},
            {"user": self.user, "token": envelope["token"]},
        )
        return envelope

    @cached_property
    def template(self):
        return call(
            "CreateCouponTemplate", body={"valid_secs": 86400, "merchants": ["shop"]}
        )["id"]

    @cached_property
    def holder(self):
        assert self.envelope
        held = until(lambda: call("Coupons", {"user": self.user})["items"], bool)
        return held[0]["user"]

    @cached_property
    def sale(self):
        return call("CreateSale", body={"stock": 1000, "per_user_limit": 100})

    def order(self, quantity=1):
        sale = {"id": self.sale["id"]}
        body = {"user": self.user, "token": self.sale["token"], "quantity": quantity}
        return sale | {"order": call("PlaceOrder", sale, body)["id"]}

    def confirmed_order(self):
        """It is large enough for many returns."""
        order = self.order(quantity=100)
        call("ConfirmOrder", order)
        return order

    def amended(self, name, thing):
        path = {"id": thing["id"]}
        call(name, path, self.body(name))
        return path

    def claim(self):
        return {"user": fresh(), "token": self.envelope["token"]}

    def checkout(self):
        return {"user": self.holder, "merchant": "shop", "amount": 1000}

    def path(self, template):
        match [segment for segment in template.split("/")[2:] if segment != "admin"]:
            case ["envelopes", "{id}"]:
                return {"id": self.finished["id"]}
            case ["envelopes", "{id}", "amendments"]:
                return self.amended("Amend", self.envelope)
            case ["envelopes", "{id}", _]:
                return {"id": self.envelope["id"]}
            case ["envelopes", "{id}", _, "{user}"]:
                return {"id": self.envelope["id"], "user": self.user}
            case ["sales", "{id}", "amendments"]:
                return self.amended("AmendSale", self.sale)
            case ["sales", "{id}", _, "{order}", "returns"]:
                return self.confirmed_order()
            case ["sales", "{id}", _, "{order}", *_]:
                return self.order()
            case ["sales", "{id}", *_]:
                return {"id": self.order()["id"]}
            case ["users", "{user}", "orders"]:
                user = {"user": self.user}
                self.order()
                until(lambda: call("OrdersOf", user)["items"], bool)
                return user
            case ["users", "{user}", *_]:
                self.failed_payout()
                return {"user": self.holder}
            case ["coupon-templates", "{id}"]:
                return {"id": self.template}
            case ["coupons", "{id}"]:
                coupons = call("Coupons", {"user": self.holder})["items"]
                return {"id": coupons[0]["id"]}
            case ["redemptions", "{id}", "confirm" | "cancel"]:
                hold = self.checkout() | {"hold_secs": 3600}
                return {"id": call("Redeem", body=hold)["id"]}
            case ["redemptions", "{id}", *_]:
                return {"id": call("Redeem", body=self.checkout())["id"]}
            case ["classes", "{class}", _]:
                return {"class": "lists"}
        return {}

    def query(self, name):
        """A filter that finds something, for the lists that would be refused or empty."""
        match name:
            case "FindEnvelopes":
                return {"reference": self.envelope["reference"]}
            case "FindSales":
                return {"state": self.sale["state"]}
            case "FindRedemptions":
                reference = {"reference": fresh()}
                call("Redeem", body=self.checkout() | reference)
                return reference
            case "FailedPayouts":
                return {"state": self.failed_payout()["state"]}
        return {}

    def body(self, name):
        match name:
            case "Send":
                return {"sender": self.user, "total": 10**6, "count": 100}
            case "Claim" | "Peek":
                return self.claim()
            case "ClaimMany":
                claim = self.claim() | {"envelope": self.envelope["id"]}
                return {"claims": [claim, claim | {"token": "wrong"}]}
            case "PeekMany":
                peek = self.claim() | {"envelope": self.envelope["id"]}
                others = [peek | {"user": self.user}, peek | {"token": "wrong"}]
                return {"peeks": [peek, *others]}
            case "ReportPayouts":
                nothing = {"id": "nothing", "state": "paid"}
                return {"items": [self.failed_payout(), nothing]}
            case "Deposit" | "Withdraw" | "RefundRedemption":
                return {"amount": 10}
            case "CreateSale":
                return {"stock": 10}
            case "PlaceOrder":
                return {"user": self.user, "token": self.sale["token"]}
            case "CreateCouponTemplate":
                return {"valid_secs": 60}
            case "Redeem":
                return self.checkout()
            case "Amend":
                return {"add_total": 1000, "add_count": 10}
            case "AmendSale":
                return {"add_stock": 10}
            case "ReturnOrder":
                return {"quantity": 1}
            case "BlockMany" | "ReleaseHolds":
                return {"users": [self.user]}
            case "ExtendOrder" | "CancelOrder" | "CancelRedemption" | "SetCaps":
                return {}
            case "MoveWebhook":
                return {"cursor": "0"}
        return None


def resolve(node):
    """The schema behind a reference or a nullable."""
    for choice in node.get("anyOf", []):
        if choice.get("type") != "null":
            node = choice | node
    if "$ref" in node:
        return document["components"]["schemas"][node["$ref"].rpartition("/")[2]] | node
    return node


def just_beyond(limits):
    beyond = {
        "minimum": lambda n: n - 1,
        "maximum": lambda n: n + 1,
        "minLength": lambda n: "x" * (n - 1),
        "maxLength": lambda n: "x" * (n + 1),
        "maxItems": lambda n: ["x"] * (n + 1),
        "minItems": lambda _: [],
    }
    binding = {word: n for word, n in limits.items() if n != 0 or word == "minimum"}
    return [make(binding[word]) for word, make in beyond.items() if word in binding]


class Contract(unittest.TestCase):
    def check(self, operation, spec):
        self.addCleanup(call, "SetCaps", body={})
        world, name = World(), spec["operationId"]
        path, body = world.path(operation.path), world.body(name)
        search = world.query(name)

        def good(query=None, **fields):
            # A search takes only one of its filters.
            if not FILTERS.intersection(query or {}):
                query = search | (query or {})
            return build(
                operation, path, None if body is None else body | fields, query
            )

        try:
            self.check_successes(spec, good)
            self.check_limits(spec, good)
            self.check_query(operation, spec, path, good)
            examples = 4 if body is None else 10
            self.check_generated(
                operation, GenerationMode.POSITIVE, path, good, examples
            )
            # Any text may be an id, so without these nothing can be outside the schema.
            if body is not None or list(operation.query):
                self.check_generated(
                    operation, GenerationMode.NEGATIVE, path, good, examples
                )
        finally:
            for paused in ("lists", "sends", "claims") if name == "Pause" else ():
                call("Resume", {"class": paused})

    def check_successes(self, spec, good):
        scopes = [scope for way in spec["security"] for scope in way["apiKey"]]
        key = f"{KEY}-only-{scopes[0]}" if scopes else KEY
        case = good()
        seen = {send(case, key).status_code, send(case, key).status_code}
        if spec["operationId"] == "Claim":
            # A first claim that had to be sent again reads as a repeat.
            seen.add(
                until(
                    lambda: send(good(user=fresh())).status_code, lambda it: it != 200
                )
            )
        if any(
            parameter["name"] == "dry_run" for parameter in spec.get("parameters", [])
        ):
            seen.add(send(good({"dry_run": "true"}), key).status_code)
        self.assertEqual(
            seen, {int(status) for status in spec["responses"] if status < "300"}
        )
        self.assertEqual(
            send(good(), "wrong").status_code, 401 if spec["security"] else 200
        )
        for scope in scopes[1:]:
            self.assertLess(send(case, f"{KEY}-only-{scope}").status_code, 300)
        refused = [f"without-{scope}" for scope in scopes]
        if len(scopes) > 1:
            refused = [f"only-{scope}" for scope in SCOPES - set(scopes)]
        for name in refused:
            answer = send(good(), f"{KEY}-{name}").json()
            self.assertEqual(answer.get("results", [answer])[0]["code"], "forbidden")

    def check_limits(self, spec, good):
        cases = []
        for parameter in spec.get("parameters", []):
            if parameter["in"] == "query":
                values = just_beyond(resolve(parameter["schema"]))
                cases += [good({parameter["name"]: value}) for value in values]
        if body := spec.get("requestBody"):
            fields = resolve(body["content"]["application/json"]["schema"])[
                "properties"
            ]
            for field, limits in fields.items():
                cases += [
                    good(**{field: value}) for value in just_beyond(resolve(limits))
                ]
        for case in cases:
            self.assertEqual(
                send(case).status_code, 400, f"{case.query} {case.body}"[:500]
            )

    def check_query(self, operation, spec, path, good):
        """Each value of an enum is accepted, and a required parameter is missed."""
        for parameter in spec.get("parameters", []):
            if parameter["in"] != "query":
                continue
            for value in resolve(parameter["schema"]).get("enum", []):
                answer = send(good({parameter["name"]: value}))
                self.assertEqual(answer.status_code, 200, answer.text)
            if parameter["required"]:
                self.assertEqual(send(build(operation, path)).status_code, 400)

    def check_generated(self, operation, mode, path, good, examples):
        @hypothesis.settings(
            max_examples=examples,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(operation.as_strategy(mode))
        def run(case):
            send(case)
            if path:
                case.path_parameters = path
                send(case)
            for name, value in (case.query or {}).items():
                send(good({name: value}))
            for name, value in case.body.items() if isinstance(case.body, dict) else ():
                send(good(**{name: value}))

        run()


def add_test(operation, spec):
    setattr(
        Contract,
        f"test_{spec['operationId']}",
        lambda self: self.check(operation, spec),
    )


for template, methods in document["paths"].items():
    for method, spec in methods.items():
        add_test(schema[template][method], spec)

if __name__ == "__main__":
    schemathesis.openapi.from_dict(document).validate()
    unittest.main()
