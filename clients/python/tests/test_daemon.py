"""Against the real daemon at HONGBAO_BINARY, which `make test` starts."""

import asyncio
import inspect
import multiprocessing
import os
import secrets
import subprocess
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from types import MappingProxyType

from hongbao import AsyncClient, Client, Code, Error, Options, calls, each, each_async
from hongbao.models import CouponPart, PayoutReport, Prize, Round, Total

ADDRESS, API_KEY = os.environ["HONGBAO_BINARY"], os.environ["HONGBAO_API_KEY"]
PATIENT = Options(timeout=80)


class WithClient(unittest.TestCase):
    def setUp(self):
        self.client = self.enterContext(Client(ADDRESS, API_KEY, PATIENT))
        self.user = f"小明/?% {secrets.token_hex(4)}"

    def send(self, total, count, **terms):
        self.client.deposit(self.user, total)
        return self.client.send(self.user, total, count, **terms)

    def assert_refused(self, code, call, *args, **kwargs):
        with self.assertRaises(Error) as caught:
            call(*args, **kwargs)
        self.assertEqual(caught.exception.code, code)
        return caught.exception

    def eventually(self, read, expected):
        deadline = time.monotonic() + PATIENT.timeout
        while read() != expected and time.monotonic() < deadline:
            time.sleep(0.025)
        self.assertEqual(read(), expected)


class Envelopes(WithClient):
    def test_money_goes_from_deposit_to_share_and_refund(self):
        client, greeting = self.client, "🧧 '\\</script>"
        envelope = self.send(100, 2, split="equal", greeting=greeting, passphrase="luck", group="g")
        self.assertEqual((envelope.greeting, envelope.locked), (greeting, True))
        claim, secret = (envelope.id, envelope.token, self.user), {"passphrase": "luck"}
        self.assert_refused(Code.WRONG_PASSPHRASE, client.claim, *claim, group="g")
        self.assertIsNone(client.peek(*claim, group="g", **secret))
        share = client.claim(*claim, group="g", **secret)
        share.replayed = True
        self.assertEqual(client.claim(*claim, group="g", **secret), share)
        share.replayed = False
        self.assertEqual(client.shares(envelope.id).items, [share])
        self.assertEqual(client.cancel(envelope.id).state, "cancelled")

        self.eventually(lambda: client.wallet(self.user).balance, 100)
        self.assertEqual(client.wallet(self.user).received, Total(1, 50))
        self.assertEqual(client.shares_of(envelope.id, self.user).items[0].id, share.id)
        self.assertEqual(client.entries(self.user, kind="claim").items[0].id, share.id)
        self.assertEqual(client.withdraw(self.user, 30).balance, 70)

    def test_terms_come_back_with_their_types(self):
        starts_at = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)
        prizes = [Prize(10, 1), Prize(1, 2)]
        envelope = self.client.envelope(self.send(12, 3, prizes=prizes, starts_at=starts_at).id)
        self.assertEqual(
            (envelope.prizes, envelope.starts_at, envelope.state), (prizes, starts_at, "scheduled")
        )

    def test_an_amendment_changes_the_terms_once_and_is_listed(self):
        client = self.client
        sent = self.send(10, 1, prizes=[Prize(10, 1)], metadata=MappingProxyType({"room": "春"}))
        client.deposit(self.user, 10)
        end = sent.expires_at + timedelta(hours=1)
        changes = {"add_total": 10, "add_prizes": sent.prizes, "release_per_sec": 0.5}
        for is_repeat in False, True:
            amended = client.amend(sent.id, **changes, expires_at=end, key=self.user)
            self.assertTrue(amended.replayed or not is_repeat)
            self.assertEqual((amended.total, amended.amendments, amended.top_ups), (20, 1, 1))
        self.assertEqual((amended.release_per_sec, amended.metadata), (0.5, {"room": "春"}))
        client.claim(sent.id, sent.token, "bob")
        (tier,) = client.envelope(sent.id).prizes
        self.assertEqual((tier.count, tier.remaining), (2, 1))
        (listed,) = client.amendments(sent.id).items
        self.assertEqual((listed.add_prizes, listed.expires_at), ([Prize(10, 1)], end))
        self.assertEqual((listed.number, listed.at), (1, amended.release_from))

    def test_a_round_limits_a_users_wins(self):
        start, hour = datetime.now(UTC).replace(microsecond=0), timedelta(hours=1)
        rounds = [Round(start, start + hour, 2), Round(start + hour, start + 2 * hour, 1)]
        rain = self.send(
            30, 3, rounds=rounds, parts=1, attempts=2, max_wins=2, max_wins_per_round=1
        )
        self.assertEqual((rain.rounds, rain.round, rain.max_wins_per_round), (rounds, 1, 1))
        claim = rain.id, rain.token, "bob"
        self.client.claim(*claim)
        self.assert_refused(Code.LIMIT_REACHED, self.client.claim, *claim, attempt=2)

    def test_a_key_applies_once(self):
        first, second = (self.client.deposit(self.user, 5, key=self.user) for _ in range(2))
        self.assertEqual((second.id, second.balance, second.replayed), (first.id, 5, True))
        conflict = Code.IDEMPOTENCY_CONFLICT
        self.assert_refused(conflict, self.client.deposit, self.user, 6, key=self.user)

    def test_a_statement_adds_up_over_a_span_in_any_zone(self):
        sent_at = self.send(70, 7).created_at.astimezone(timezone(timedelta(hours=8)))
        span = sent_at, sent_at + timedelta(milliseconds=1)
        self.eventually(lambda: self.client.statement(*span).complete, True)
        statement = self.client.statement(*span)
        self.assertEqual((statement.from_, statement.to, statement.funded), (*span, 70))
        moved = statement.funded - statement.claimed - statement.refunded
        self.assertEqual(statement.closing, statement.opening + moved)
        self.assertEqual(self.client.statement().opening, 0)
        naive = sent_at.replace(tzinfo=None)
        error = self.assert_refused(Code.INVALID_REQUEST, self.client.statement, naive)
        self.assertIn("offset", error.detail)

    def test_a_dry_run_sends_nothing(self):
        self.client.deposit(self.user, 5)
        self.assertEqual(self.client.check_send(self.user, 5, 1)["split"], "lucky")
        self.assertEqual(self.client.wallet(self.user).balance, 5)

    def test_mistakes_name_their_cause(self):
        client = self.client
        error = self.assert_refused(Code.INVALID_REQUEST, client.send, self.user, 19.9, 1)
        self.assertIn("total", error.detail)
        self.assert_refused(Code.INSUFFICIENT_FUNDS, client.send, self.user, 5, 1)
        self.assert_refused(Code.BAD_TOKEN, client.claim, self.send(5, 1).id, "A" * 22, "bob")
        self.assert_refused(Code.NOT_FOUND, client.call, "GET", "/v1/nothing")
        for call, *args in (client.wallet, 42), (client.claim, "1", "A" * 22, 42):
            error = self.assert_refused(Code.INVALID_REQUEST, call, *args)
            self.assertIn("user: must be a str, not int", error.detail)
        self.assert_refused(Code.INVALID_REQUEST, client.shares_of, self.send(5, 1).id, "")
        with Client(ADDRESS, "wrong", PATIENT) as stranger:
            self.assert_refused(Code.UNAUTHORIZED, stranger.currency)


class Guide(unittest.TestCase):
    def test_help_shows_every_argument(self):
        for client in Client, AsyncClient:
            shown = inspect.signature(client(ADDRESS, API_KEY).extend_order)
            self.assertEqual(list(shown.parameters), ["order", "hold_secs"])
            self.assertEqual(shown.return_annotation.__name__, "Order")

    def test_its_examples_run(self):
        guide = (Path(__file__).parents[3] / "docs/clients.md").read_text(encoding="utf-8")
        example = "".join(block.split("```")[0] for block in guide.split("```python")[1:])
        printed = subprocess.check_output([sys.executable, "-c", example], text=True)
        self.assertEqual((printed.count("sold_out"), printed.count(" won ")), (3, 3))
        self.assertEqual(printed.splitlines()[-1], "confirmed")


class Sales(WithClient):
    def test_stock_is_held_confirmed_and_given_back(self):
        client = self.client
        sale = client.create_sale(3, per_user_limit=2)
        token = client.sale_status(sale.id).token
        order = client.place_order(sale.id, token, self.user, quantity=2, reference="cart")
        order.replayed = False
        self.assertEqual(client.order(order.id), order)
        self.assertGreater(client.extend_order(order.id, 7_200).expires_at, order.expires_at)
        self.assertEqual(client.confirm_order(order.id).state, "confirmed")
        self.assert_refused(Code.SOLD_OUT, client.place_order, sale.id, token, "bob", quantity=2)
        self.assertEqual(
            client.cancel_order(client.place_order(sale.id, token, "bob").id).state, "cancelled"
        )
        self.assertEqual([o.id for o in client.orders(sale.id, user=self.user).items], [order.id])
        self.assertEqual(client.cancel_sale(sale.id).state, "cancelled")
        self.assertEqual(client.sale(sale.id).sold, 2)

    def test_stock_follows_amendments_and_returns(self):
        client = self.client
        sale = client.create_sale(4, per_user_limit=3, hold_secs_max=600, metadata={"sku": "7"})
        self.assertEqual((sale.hold_secs_max, sale.metadata), (600, {"sku": "7"}))
        self.assertEqual(client.amend_sale(sale.id, add_stock=-1).stock, 3)
        self.assertEqual([it.add_stock for it in client.sale_amendments(sale.id).items], [-1])
        self.assertTrue(client.sale_status(sale.id).available)
        order = client.confirm_order(client.place_order(sale.id, sale.token, "ann", quantity=3).id)
        self.assertEqual(client.cancel_order(order.id, if_state="held").state, "confirmed")
        self.assertEqual(client.return_order(order.id, 1).returned, 1)
        self.assertEqual(client.sale(sale.id).available, 1)

    def test_holds_are_released_with_or_without_a_block(self):
        client, sale = self.client, self.client.create_sale(2)
        for user in self.user, "bob":
            client.place_order(sale.id, sale.token, user)
        self.assertEqual(client.release_holds(sale.id, ["bob"]).released, 1)
        blocked = client.block_many([self.user], release_holds=True)
        self.assertEqual((blocked.items[0].user, blocked.frozen_sales), (self.user, []))
        self.assertIsInstance(blocked.items[0].blocked_at, datetime)
        self.assertEqual(client.sale(sale.id).available, 2)
        self.assert_refused(Code.BLOCKED, client.place_order, sale.id, sale.token, self.user)


class Coupons(WithClient):
    def test_a_coupon_is_won_spent_and_refunded(self):
        client = self.client
        template = client.create_coupon_template(3_600, merchants=["shop"])
        self.assertEqual(client.coupon_template(template.id).merchants, ["shop"])
        envelope = self.send(10, 1, coupon_template=template.id)
        coupon = client.claim(envelope.id, envelope.token, self.user).coupon
        self.assertEqual(client.quote(self.user, "shop", 40, coupons=[coupon]).due, 30)
        redemption = client.redeem(self.user, "shop", 40, coupons=[coupon])
        refund = client.refund_redemption(redemption.id, 20)
        self.assertEqual((refund.cash, refund.coupons), (15, [CouponPart(coupon, 5)]))
        self.assertEqual(client.redemption(redemption.id).refunded, 20)
        self.assertEqual([held.remaining for held in client.coupons(self.user).items], [5])

    def test_a_single_use_coupon_is_held_given_back_and_spent(self):
        client, end = self.client, datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)
        made = client.create_coupon_template(valid_until=end, single_use=True, max_per_checkout=1)
        self.assertEqual((made.valid_secs, made.valid_until), (None, end))
        self.assertEqual((made.single_use, made.max_per_checkout), (True, 1))
        envelope = self.send(10, 1, coupon_template=made.id)
        coupon = client.claim(envelope.id, envelope.token, self.user).coupon

        def hold():
            return client.redeem(self.user, "shop", 7, coupons=[coupon], hold_secs=600)

        first, held = hold(), client.coupon(coupon)
        self.assertEqual((first.state, held.state, held.held_by), ("held", "held", first.id))
        self.assertGreater(first.expires_at, first.at)
        self.assertEqual(client.cancel_redemption(first.id).state, "cancelled")
        paid = client.confirm_redemption(hold().id)
        self.assertEqual((paid.state, paid.coupons), ("confirmed", [CouponPart(coupon, 7, 3)]))
        self.assertEqual([it.id for it in client.coupons(self.user, state="spent").items], [coupon])


class Finding(WithClient):
    def test_things_are_found_by_what_a_customer_quotes(self):
        client, quoted = self.client, self.user
        template = client.create_coupon_template(3_600).id
        terms = {"payment_id": quoted, "reference": quoted, "coupon_template": template}
        sent = client.send(self.user, 1_000, 200, **terms)
        coupon = client.claim(sent.id, sent.token, self.user).coupon
        redemption = client.redeem(self.user, "shop", 1, coupons=[coupon], reference=quoted)
        sale = client.create_sale(1, reference=quoted)
        order = client.place_order(sale.id, sale.token, self.user)

        def finds(thing, call, *args, **query):
            self.eventually(lambda: [it.id for it in call(*args, **query).items], [thing.id])

        finds(sent, client.find_envelopes, payment_id=quoted)
        finds(sent, client.find_envelopes, reference=quoted)
        finds(sent, client.find_envelopes, state="open", count_min=200, limit=1)
        finds(sale, client.find_sales, reference=quoted)
        finds(redemption, client.find_redemptions, quoted)
        finds(order, client.orders_of, self.user)
        self.assert_refused(Code.INVALID_REQUEST, client.find_envelopes)

    def test_each_peek_of_a_batch_has_its_own_result(self):
        sent = self.send(10, 2)
        share = self.client.claim(sent.id, sent.token, "bob")
        peek = {"envelope": sent.id, "token": sent.token, "user": "bob"}
        won, new, bad = self.client.peek_many(
            [peek, peek | {"user": "cat"}, peek | {"token": "A" * 22}]
        )
        self.assertEqual((won.status, won.share.claimed_at), ("claimed", share.claimed_at))
        self.assertEqual((new.status, new.share), ("available", None))
        self.assertEqual((bad.status, bad.code), (None, Code.BAD_TOKEN))

    def test_a_summary_and_a_history_keep_to_their_span(self):
        client, sent = self.client, self.send(10, 1, reference="party")
        client.claim(sent.id, sent.token, self.user)
        start = sent.created_at - timedelta(hours=1)
        self.eventually(lambda: client.summary(self.user, start).luckiest_count, 1)
        self.assertEqual(client.summary(self.user, start).received, Total(1, 10))
        self.assertEqual(client.summary(self.user, to=start).sent, Total(0, 0))
        (won,) = client.entries(self.user, kind="claim", from_=start).items
        self.assertEqual(
            (won.money, won.sender, won.envelope_reference), ("wallet", self.user, "party")
        )
        self.assertEqual(client.entries(self.user, to=start).items, [])
        self.eventually(lambda: client.pending_shares(self.user).items, [])


class Finance(WithClient):
    def test_a_failed_payout_is_listed_until_it_is_paid(self):
        client, sent = self.client, self.client.send(self.user, 10, 1, payment_id=self.user)
        share = client.claim(sent.id, sent.token, self.user).id
        reports = [PayoutReport(share, "failed", "卡已注销"), PayoutReport("nothing", "paid")]
        known, unknown = client.report_payouts(reports)
        self.assertEqual((known.state, unknown.code), ("failed", Code.NOT_FOUND))
        (failed,) = client.failed_payouts().items
        self.assertEqual((failed.id, failed.amount, failed.reason), (share, 10, "卡已注销"))
        self.assertIsInstance(failed.failed_at, datetime)
        client.report_payouts([PayoutReport(share, "paid")])
        self.assertEqual(client.failed_payouts().items, [])
        self.eventually(
            lambda: [it.payout for it in client.entries(self.user, kind="claim").items], ["paid"]
        )

    def test_the_entries_of_a_span_sum_to_its_statement(self):
        client, sent = self.client, self.client.send(self.user, 70, 7, payment_id=self.user)
        span = sent.created_at, sent.created_at + timedelta(milliseconds=1)
        self.eventually(lambda: client.statement(*span).complete, True)
        for money, amounts in ("external", [-70]), ("coupons", []):
            entries = client.all_entries(*span, money=money).items
            self.assertEqual([entry.amount for entry in entries], amounts)
            self.assertEqual(client.statement(*span, money=money).funded, -sum(amounts))


class Lists(WithClient):
    def test_the_feed_is_read_up_to_its_newest_event(self):
        receipt = self.client.deposit(self.user, 5)
        self.eventually(lambda: receipt.id in [it["id"] for it in each(self.client.events)], True)

    def test_tasks_read_every_page(self):
        for amount in 1, 2, 3:
            self.client.deposit(self.user, amount)

        async def amounts():
            async with AsyncClient(ADDRESS, API_KEY, PATIENT) as client:
                return [it.amount async for it in each_async(client.entries, self.user, limit=2)]

        self.assertEqual(asyncio.run(amounts()), [3, 2, 1])


class Operator(WithClient):
    def test_a_block_and_a_pause_are_set_and_lifted(self):
        client = self.client
        self.assertEqual(client.block(self.user), client.is_blocked(self.user))
        self.assertIsNone(client.unblock(self.user).blocked_at)
        self.assertTrue(client.pause(class_="lists").paused.lists)
        self.assertFalse(client.resume("lists").paused.lists)


class Crowds(WithClient):
    def assert_all_claimed(self, results, envelope):
        shares = [result for result in results if not isinstance(result, Error)]
        refusals = {result.code for result in results if isinstance(result, Error)}
        self.assertEqual(sorted(s.position for s in shares), list(range(1, envelope.count + 1)))
        self.assertEqual(sum(share.amount for share in shares), envelope.total)
        self.assertLessEqual(refusals, {Code.SOLD_OUT})

    def test_a_pipeline_may_be_longer_than_the_window(self):
        envelope = self.send(50_000, 5_000)
        claims = (calls.claim(envelope.id, envelope.token, f"u{n}") for n in range(5_010))
        self.assert_all_claimed(self.client.pipeline(claims), envelope)

    def test_threads_share_a_client(self):
        envelope = self.send(1_000, 100)

        def claim(number):
            return self.client.claim(envelope.id, envelope.token, f"u{number}")

        with ThreadPoolExecutor(16) as threads:
            self.assert_all_claimed(list(threads.map(claim, range(100))), envelope)

    def test_tasks_share_a_client(self):
        envelope = self.send(1_000, 100)

        async def crowd():
            async with AsyncClient([ADDRESS], API_KEY, PATIENT) as client:
                claims = (client.claim(envelope.id, envelope.token, f"u{n}") for n in range(110))
                return await asyncio.gather(*claims, return_exceptions=True)

        self.assert_all_claimed(asyncio.run(crowd()), envelope)

    def test_a_forked_child_and_its_parent_both_go_on(self):
        self.client.deposit(self.user, 1)
        child = multiprocessing.get_context("fork").Process(
            target=self.client.deposit, args=(self.user, 2), daemon=True
        )
        child.start()
        child.join(PATIENT.timeout)
        self.assertEqual(self.client.deposit(self.user, 4).balance, 7)
