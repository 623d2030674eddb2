"""The examples and the table of codes in docs/protocol.md, read from the page itself."""

import re
import unittest
from datetime import datetime
from pathlib import Path

from hongbao import Code, Error, _frames, calls
from hongbao.models import Order, Receipt, Share

PAGE = (Path(__file__).parents[3] / "docs/protocol.md").read_text(encoding="utf-8")
EXAMPLES = {
    name: bytes.fromhex(re.sub("#.*", "", text))
    for name, text in re.findall(r"```frame (\w+)\n(.*?)```", PAGE, re.DOTALL)
}
ENVELOPE = "308778049451592320"
SALE = "308779148963220096"
TOKEN = "AAECAwQFBgcICQoLDA0ODw"

CLAIM = calls.claim(ENVELOPE, TOKEN, "bob")
PEEK = calls.peek(ENVELOPE, TOKEN, "小明", attempt=2, group="team", passphrase="luck")
DEPOSIT = calls.deposit("bob", 500, key="k1")
ORDER = calls.place_order(SALE, TOKEN, "bob", quantity=2, key="k1", reference="cart-7")
AT, LATER = (datetime.fromisoformat(f"2027-01-02T10:{m}:00.123Z") for m in ["00", "15"])


def refusal(frame):
    try:
        return CLAIM.read(frame)
    except Error as error:
        return error.code, error.detail, error.retry_after_secs


REQUESTS = {
    "hello": (0, _frames.hello("sesame")),
    "claim": (1, CLAIM.frame),
    "peek": (2, PEEK.frame),
    "order": (6, ORDER.frame),
    "call": (3, DEPOSIT.frame),
}
REPLIES = {
    "welcome": (_frames.read_welcome, (4096, 1 << 20)),
    "share": (CLAIM.read, Share(f"{ENVELOPE}-3", "bob", 888, 3, AT, 1, replayed=True)),
    "hold": (ORDER.read, Order(f"{SALE}-3", SALE, "bob", 2, "held", AT, LATER, "cart-7")),
    "available": (PEEK.read, None),
    "document": (DEPOSIT.read, Receipt("64", 500)),
    "sold_out": (refusal, (Code.SOLD_OUT, "", 0)),
    "busy": (refusal, (Code.BUSY, "queue full", 1)),
}


class Vectors(unittest.TestCase):
    def test_no_example_goes_unchecked(self):
        self.assertEqual(EXAMPLES.keys(), REQUESTS.keys() | REPLIES.keys())

    def test_requests_are_written_as_shown(self):
        for name, (frame_id, frame) in REQUESTS.items():
            with self.subTest(name):
                self.assertEqual(_frames.framed(frame_id, frame), EXAMPLES[name])

    def test_replies_are_read_as_shown(self):
        for name, (read, expected) in REPLIES.items():
            with self.subTest(name):
                length, _, kind = _frames.HEADER.unpack_from(EXAMPLES[name])
                body = EXAMPLES[name][_frames.HEADER.size :]
                self.assertEqual((len(body), read((kind, body))), (length, expected))

    def test_codes_have_their_numbers(self):
        rows = re.findall(r"^\| (\d+) \| `(\w+)` \| \d{3} \|", PAGE, re.MULTILINE)
        self.assertEqual(len(rows), len(Code))
        for number, name in [*rows, (999, "unknown")]:
            body = int(number).to_bytes(2, "little") + bytes(4)
            self.assertEqual(refusal((_frames.REFUSED, body))[0], name)
