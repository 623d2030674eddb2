"""Uses the Python client that openapi-generator makes. It prints expected.txt."""

import os
import time

import hongbao_api as api

SENDER = "python 红/包"
TOTAL = 10**15

settings = api.Configuration(os.environ["HONGBAO_URL"], access_token=os.environ["HONGBAO_API_KEY"])
client = api.ApiClient(settings)
wallets = api.WalletsApi(client)
envelopes = api.EnvelopesApi(client)
sales = api.SalesApi(client)


def say(line):
    print(line.replace("True", "true").replace("False", "false"))


def send():
    receipt = wallets.deposit(SENDER, "python-deposit", api.Transfer(amount=TOTAL))
    say(f"deposit: balance {receipt.balance}")
    terms = api.EnvelopeInput(sender=SENDER, total=TOTAL, count=2, split=api.Split.EQUAL)
    dry = envelopes.send(terms, dry_run=True)
    say(f"dry run: total {dry.total}, has id {dry.id is not None}")
    sent = envelopes.send(terms, idempotency_key="python-send")
    again = envelopes.send(terms, idempotency_key="python-send")
    say(f"send: {sent.state.value}, same id again {again.id == sent.id}")
    return sent


def claim(sent):
    ann = api.Claim(user="ann", token=sent.token)
    share, again = envelopes.claim(sent.id, ann), envelopes.claim(sent.id, ann)
    say(f"claim: {share.amount}, same id again {again.id == share.id}")

    claims = [
        api.BatchClaim(envelope=sent.id, user=user, token=token)
        for user, token in [("bob", sent.token), ("ann", sent.token), ("cy", "wrong")]
    ]
    won, repeat, refused = envelopes.claim_many(api.Batch(claims=claims)).results
    say(
        f"batch: {won.amount} replayed {won.replayed}, "
        f"replayed {repeat.replayed}, {refused.code.value}"
    )

    try:
        envelopes.claim(sent.id, api.Claim(user="cy", token=sent.token))
    except api.ApiException as error:
        say(f"refusal: {error.data.status} {error.data.code.value}")
    shown = envelopes.envelope(sent.id)
    say(f"envelope: {shown.state.value}, claimed {shown.claimed_amount}")


def sell():
    terms = api.SaleInput(stock=5, per_user_limit=2**32 - 1)
    sale = sales.create_sale("python-sale", terms)
    order = api.OrderInput(user="ann", token=sale.token)
    held = sales.place_order(sale.id, "python-order", order)
    bought = sales.confirm_order(sale.id, held.id)
    say(f"sale: limit {sale.per_user_limit}, {held.state.value}, {bought.state.value}")
    found = sales.find_sales(state=api.SearchState.OPEN).items
    say(f"search: found {any(it.id == sale.id for it in found)}")
    return sale


def await_event(is_wanted):
    while not (found := list(filter(is_wanted, wallets.events(limit=1000).items))):
        time.sleep(0.1)
    return found[0].kind.value


sent = send()
claim(sent)
sale = sell()
finished = await_event(lambda it: it.envelope == sent.id and it.amount is None)
confirmed = await_event(lambda it: it.sale == sale.id and it.sequence == 2)
say(f"feed: {finished}, {confirmed}")
