"""The bytes of docs/protocol.md."""

import base64
import functools
import json
import re
from datetime import UTC, datetime, timedelta
from struct import Struct
from typing import Any

from ._codes import BY_NUMBER, Code
from ._errors import Error
from .models import Order, Share

HELLO, CLAIM, PEEK, CALL, ORDER = 1, 2, 3, 4, 5
WELCOME, SHARE, AVAILABLE, DOCUMENT, REFUSED, HOLD = 129, 130, 131, 132, 133, 134
REPLY_BYTES_MAX = 16 << 20
HEADER = Struct("<IIH")

_WELCOME = Struct("<HII")
_CLAIM = _ORDER = Struct("<24sIBB")
_CALL = Struct("<BBH")
_SHARE = Struct("<QIIQqB")
_HOLD = Struct("<QIIqqB")
_DOCUMENT = Struct("<HBHI")
_REFUSED = Struct("<HI")
_REPLAYED, _COUPON = 1, 2
_METHODS = {"GET": 0, "POST": 1}
_BY_NAME = {code.value: code for code in Code}
_EPOCH = datetime.fromtimestamp(0, UTC)

#: A frame's kind and body.
Frame = tuple[int, bytes]


def framed(frame_id: int, frame: Frame) -> bytes:
    kind, body = frame
    return HEADER.pack(len(body), frame_id, kind) + body


def take_whole(buffer: bytearray) -> list[tuple[int, Frame]]:
    """Cuts every whole frame, with its id, off the front of the buffer."""
    frames, start = [], 0
    while len(buffer) - start >= HEADER.size:
        length, frame_id, kind = HEADER.unpack_from(buffer, start)
        if length > REPLY_BYTES_MAX:
            raise ConnectionError("it is not hongbao's binary port, or it wants TLS")
        end = start + HEADER.size + length
        if end > len(buffer):
            break
        frames.append((frame_id, (kind, bytes(buffer[end - length : end]))))
        start = end
    del buffer[:start]
    return frames


def complete(
    replies: dict[int, Frame | Error], count: int, sent: int, cause: str
) -> list[Frame | Error]:
    """An answer for each of `count` requests, of which the first `sent` may have taken effect."""

    def missing(index: int) -> Error:
        if index < sent:
            return Error(Code.UNKNOWN, f"no answer: {cause}")
        return Error(Code.BUSY, f"not sent: {cause}")

    return [replies.get(index) or missing(index) for index in range(count)]


def hello(api_key: str) -> Frame:
    return HELLO, b"HONG\x01\x00" + api_key.encode()


def claim(
    kind: int, envelope: str, token: str, user: str, attempt: int, group: str, passphrase: str
) -> Frame:
    user_bytes, group_bytes = short("user", user), short("group", group)
    head = _CLAIM.pack(
        address(envelope, token), u32("attempt", attempt), len(user_bytes), len(group_bytes)
    )
    return kind, head + user_bytes + group_bytes + utf8("passphrase", passphrase)


def order(sale: str, token: str, user: str, quantity: int, key: str, reference: str) -> Frame:
    user_bytes, key_bytes = short("user", user), short("key", key)
    head = _ORDER.pack(
        address(sale, token), u32("quantity", quantity), len(user_bytes), len(key_bytes)
    )
    return ORDER, head + user_bytes + key_bytes + utf8("reference", reference)


def call(method: str, target: str, key: str, body: bytes) -> Frame:
    key_bytes, target_bytes = short("key", key), target.encode()
    if method not in _METHODS:
        raise Error(Code.INVALID_REQUEST, "method: must be GET or POST")
    if len(target_bytes) > 0xFFFF:
        raise Error(Code.TOO_LARGE, "target: at most 65,535 bytes")
    head = _CALL.pack(_METHODS[method], len(key_bytes), len(target_bytes))
    return CALL, head + key_bytes + target_bytes + body


def utf8(name: str, text: object) -> bytes:
    if not isinstance(text, str):
        raise Error(Code.INVALID_REQUEST, f"{name}: must be a str, not {type(text).__name__}")
    return text.encode()


def short(name: str, text: str) -> bytes:
    encoded = utf8(name, text)
    if len(encoded) > 0xFF:
        raise Error(Code.INVALID_REQUEST, f"{name}: too long, at {len(encoded)} bytes")
    return encoded


def u32(name: str, number: int) -> int:
    if not 0 <= number <= 0xFFFF_FFFF:
        raise Error(Code.INVALID_REQUEST, f"{name}: out of range")
    return number


@functools.lru_cache(maxsize=1024)
def address(log: str, token: str) -> bytes:
    """An id and its token, which a whole crowd shares."""
    if not re.fullmatch("[0-9]{1,19}", log):
        raise Error(Code.NOT_FOUND, "not an id that hongbao gave out")
    if not re.fullmatch("[A-Za-z0-9_-]{22}", token):
        raise Error(Code.BAD_TOKEN, "a token is 22 URL-safe characters")
    return int(log).to_bytes(8, "little") + base64.urlsafe_b64decode(token + "==")


def read_welcome(frame: Frame) -> tuple[int, int]:
    """The window, and the longest body that the daemon takes."""
    _, window, length_max = _WELCOME.unpack_from(expect(WELCOME, frame))
    return window, length_max


def read_share(envelope: str, user: str, frame: Frame) -> Share:
    log, position, attempt, amount, at, flags = _SHARE.unpack_from(expect(SHARE, frame))
    share_id = f"{log}-{position}"
    coupon = share_id if flags & _COUPON else None
    replayed = bool(flags & _REPLAYED)
    part = log - int(envelope)
    return Share(share_id, user, amount, position, time(at), attempt, part, coupon, replayed)


def read_hold(user: str, reference: str | None, frame: Frame) -> Order:
    sale, number, quantity, created, expires, flags = _HOLD.unpack_from(expect(HOLD, frame))
    times, replayed = (time(created), time(expires)), bool(flags & _REPLAYED)
    return Order(f"{sale}-{number}", str(sale), user, quantity, "held", *times, reference, replayed)


def read_document(frame: Frame) -> tuple[Any, bool]:
    """The parsed JSON, and whether it is a replay."""
    body = expect(DOCUMENT, frame)
    status, flags, _, retry_after_secs = _DOCUMENT.unpack_from(body)
    value = json.loads(body[_DOCUMENT.size :])
    if status >= 400:
        error = Error(_BY_NAME.get(value["code"], Code.UNKNOWN), value["detail"], retry_after_secs)
        error.envelope = value.get("envelope")
        raise error
    return value, bool(flags & _REPLAYED)


def expect(wanted: int, frame: Frame) -> bytes:
    """The body, unless the frame is a refusal or of another kind."""
    kind, body = frame
    if kind == wanted:
        return body
    if kind != REFUSED:
        raise Error(Code.UNKNOWN, f"a reply of kind {kind} does not fit the request")
    number, retry_after_secs = _REFUSED.unpack_from(body)
    detail = body[_REFUSED.size :].decode(errors="replace")
    raise Error(BY_NUMBER.get(number, Code.UNKNOWN), detail, retry_after_secs)


@functools.lru_cache(maxsize=64)
def time(millis: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=millis)
