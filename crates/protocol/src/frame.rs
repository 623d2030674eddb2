//! The binary protocol's frames, in both directions. `docs/protocol.md` gives every byte.

use bytes::{Buf, Bytes, BytesMut};
use hongbao_types::{
    Amount, Claim, Code, Credentials, Document, Hold, Id, LogId, OrderId, Purchase, Refusal, Reply,
    Share, ShareId, Time, Token, UserId,
};
use http::Method;
use zerocopy::{
    FromBytes, Immutable, IntoBytes, KnownLayout,
    little_endian::{I64, U16, U32, U64},
};

use crate::{REQUEST_BYTES_MAX, call::Call};

pub const VERSION: u16 = 1;
/// How many requests of one connection the server works on at once; it reads no more until then.
pub const WINDOW: u32 = 4_096;
/// Bounds a client's memory. It fits 1,000 of the largest items that a list can have.
pub const REPLY_BYTES_MAX: usize = 16 << 20;
const MAGIC: [u8; 4] = *b"HONG";

/// What a frame is: the `kind` in its header. The numbers never change.
pub mod kind {
    pub const HELLO: u16 = 1;
    pub const CLAIM: u16 = 2;
    pub const PEEK: u16 = 3;
    pub const CALL: u16 = 4;
    pub const ORDER: u16 = 5;

    pub const WELCOME: u16 = 129;
    pub const SHARE: u16 = 130;
    pub const AVAILABLE: u16 = 131;
    pub const DOCUMENT: u16 = 132;
    pub const REFUSED: u16 = 133;
    pub const HOLD: u16 = 134;
}

/// Declares a fixed little-endian layout without padding.
macro_rules! layout {
    ($name:ident { $($field:ident: $type:ty),* $(,)? }) => {
        #[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
        #[repr(C)]
        struct $name { $($field: $type),* }
    };
}

layout!(Header { body_len: U32, id: U32, kind: U16 });
layout!(HelloHead { magic: [u8; 4], version: U16 });
layout!(WelcomeHead { version: U16, window: U32, request_bytes_max: U32 });
layout!(ClaimHead { envelope: U64, token: [u8; 16], attempt: U32, user_len: u8, group_len: u8 });
layout!(OrderHead { sale: U64, token: [u8; 16], quantity: U32, user_len: u8, key_len: u8 });
layout!(CallHead { method: u8, key_len: u8, target_len: U16 });
layout!(ShareHead {
    log: U64,
    position: U32,
    attempt: U32,
    amount: U64,
    claimed_at: I64,
    flags: u8
});
layout!(HoldHead {
    sale: U64,
    number: U32,
    quantity: U32,
    created_at: I64,
    expires_at: I64,
    flags: u8
});
layout!(DocumentHead { status: U16, flags: u8, max_age_secs: U16, retry_after_secs: U32 });
layout!(RefusedHead { code: U16, retry_after_secs: U32 });

const REPLAYED: u8 = 1;
const COUPON: u8 = 2;
const METHODS: [Method; 2] = [Method::GET, Method::POST];

/// One whole frame at the front of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    pub id: u32,
    pub kind: u16,
    pub body: &'a [u8],
}

/// A frame that is longer than its reader allows. The stream cannot be read past it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("frame {id} is longer than the limit")]
pub struct TooLong {
    pub id: u32,
}

/// What a client's frame asks, after the hello.
#[derive(Clone, Debug, PartialEq)]
pub enum Ask<'a> {
    Claim(Id, Claim),
    Peek(Id, Claim),
    Order(Id, Purchase),
    Call(Call<'a>),
}

/// The server's answer to a good hello.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Welcome {
    pub window: u32,
    pub request_bytes_max: u32,
}

impl<'a> Frame<'a> {
    /// `None` until the whole frame has arrived.
    pub fn first(buffer: &'a [u8], body_bytes_max: usize) -> Result<Option<Self>, TooLong> {
        let Ok((header, rest)) = Header::read_from_prefix(buffer) else { return Ok(None) };
        let (id, kind, body_len) = (header.id.get(), header.kind.get(), header.body_len.get());
        if body_len as usize > body_bytes_max {
            return Err(TooLong { id });
        }
        Ok(rest.get(..body_len as usize).map(|body| Self { id, kind, body }))
    }

    /// The bytes that this frame takes in its buffer.
    pub fn size(&self) -> usize {
        size_of::<Header>() + self.body.len()
    }

    /// The API key in a hello.
    pub fn hello(&self) -> Result<&'a [u8], Refusal> {
        let (head, key) = self.head::<HelloHead>()?;
        let is_hello = self.kind == kind::HELLO && head.magic == MAGIC;
        Refusal::unless(is_hello, "the first frame must be a hello")?;
        Refusal::unless(head.version == VERSION, "version: this server speaks version 1")?;
        Ok(key)
    }

    /// `source` is the buffer that holds the frame, which a claim shares instead of copying.
    pub fn ask(&self, source: &Bytes) -> Result<Ask<'a>, Refusal> {
        let ask = match self.kind {
            kind::CLAIM => Ask::Claim,
            kind::PEEK => Ask::Peek,
            kind::ORDER => return self.order(source),
            kind::CALL => return self.call().map(Ask::Call),
            _ => return Err(Refusal::invalid("kind: not a request that this server knows")),
        };
        let (head, rest) = self.head::<ClaimHead>()?;
        let (user, credentials) = take(rest, head.user_len.into())?;
        let (_, passphrase) = take(credentials, head.group_len.into())?;
        Refusal::unless(passphrase.len() <= 255, "passphrase: at most 255 bytes")?;
        let claim = Claim {
            token: Token(head.token),
            user: UserId::from_bytes(user).map_err(Refusal::invalid)?,
            attempt: head.attempt.get(),
            credentials: Credentials::joined(source.slice_ref(credentials), head.group_len),
        };
        let envelope = Id::from_bits(head.envelope.get()).filter(|id| id.is_envelope());
        Ok(ask(envelope.ok_or(Code::NotFound)?, claim))
    }

    fn order(&self, source: &Bytes) -> Result<Ask<'a>, Refusal> {
        let (head, rest) = self.head::<OrderHead>()?;
        let (user, text) = take(rest, head.user_len.into())?;
        let user = UserId::from_bytes(user).map_err(Refusal::invalid)?;
        let (token, quantity, text) =
            (Token(head.token), head.quantity.get(), source.slice_ref(text));
        let purchase = Purchase::joined(token, user, quantity, text, head.key_len.into())?;
        let sale = Id::from_bits(head.sale.get()).filter(|id| id.is_sale());
        Ok(Ask::Order(sale.ok_or(Code::NotFound)?, purchase))
    }

    fn call(&self) -> Result<Call<'a>, Refusal> {
        let (head, rest) = self.head::<CallHead>()?;
        let (idempotency_key, rest) = take(rest, head.key_len.into())?;
        let (target, body) = take(rest, head.target_len.get().into())?;
        let method = METHODS.get(usize::from(head.method)).cloned();
        Ok(Call {
            method: method.ok_or(Refusal::invalid("method: must be 0 (GET) or 1 (POST)"))?,
            target: str::from_utf8(target).map_err(|_| Refusal::invalid("target: not UTF-8"))?,
            idempotency_key,
            body,
        })
    }

    /// The server's answer to a hello: a welcome, or why not.
    pub fn welcome(&self) -> Result<Welcome, Refusal> {
        if self.kind == kind::WELCOME {
            let (WelcomeHead { window, request_bytes_max, .. }, _) = self.head()?;
            return Ok(Welcome {
                window: window.get(),
                request_bytes_max: request_bytes_max.get(),
            });
        }
        match self.reply()? {
            Reply::Refused(refusal) => Err(refusal),
            _ => Err(Refusal::invalid("the answer to the hello was not a welcome")),
        }
    }

    /// `Err` means that the frame itself is malformed; a refusal is an `Ok`.
    pub fn reply(&self) -> Result<Reply, Refusal> {
        match self.kind {
            kind::SHARE => {
                let (head, _) = self.head::<ShareHead>()?;
                let share = Share {
                    id: ShareId { log: LogId(head.log.get()), position: head.position.get() },
                    amount: Amount::new(head.amount.get()).ok_or(Code::InvalidRequest)?,
                    claimed_at: Time(head.claimed_at.get()),
                    attempt: head.attempt.get(),
                    is_coupon: head.flags & COUPON != 0,
                };
                Ok(Reply::Share { share, replayed: head.flags & REPLAYED != 0 })
            }
            kind::HOLD => {
                let (head, _) = self.head::<HoldHead>()?;
                let sale = Id::from_bits(head.sale.get()).ok_or(Code::InvalidRequest)?;
                let hold = Hold {
                    id: OrderId { sale, number: head.number.get() },
                    quantity: head.quantity.get(),
                    created_at: Time(head.created_at.get()),
                    expires_at: Time(head.expires_at.get()),
                };
                Ok(Reply::Hold { hold, replayed: head.flags & REPLAYED != 0 })
            }
            kind::AVAILABLE => Ok(Reply::Available),
            kind::DOCUMENT => {
                let (head, body) = self.head::<DocumentHead>()?;
                Ok(Reply::from(Document {
                    status: head.status.get(),
                    replayed: head.flags & REPLAYED != 0,
                    retry_after_secs: head.retry_after_secs.get(),
                    max_age_secs: head.max_age_secs.get(),
                    body: Bytes::copy_from_slice(body),
                }))
            }
            kind::REFUSED => {
                let (head, detail) = self.head::<RefusedHead>()?;
                let code = Code::from_number(head.code.get()).unwrap_or(Code::Unknown);
                let detail = match detail {
                    [] => code.title().into(),
                    _ => String::from_utf8_lossy(detail).into_owned().into(),
                };
                Ok(Refusal { code, detail, retry_after_secs: head.retry_after_secs.get() }.into())
            }
            _ => Err(Refusal::invalid("kind: not a reply that this client knows")),
        }
    }

    fn head<H: FromBytes>(&self) -> Result<(H, &'a [u8]), Refusal> {
        H::read_from_prefix(self.body).map_err(|_| too_short())
    }
}

fn take(bytes: &[u8], len: usize) -> Result<(&[u8], &[u8]), Refusal> {
    bytes.split_at_checked(len).ok_or_else(too_short)
}

fn too_short() -> Refusal {
    Refusal::invalid("the frame is shorter than its fields")
}

/// The id and the size of a frame of which only the start has arrived. That must include the header.
pub fn announced(start: &[u8]) -> (u32, usize) {
    let (header, _) = Header::read_from_prefix(start).expect("the header has arrived");
    (header.id.get(), size_of::<Header>() + header.body_len.get() as usize)
}

/// Cuts every whole frame off the front of a buffer, to be read with [`Frame::first`].
pub fn split_whole(buffer: &mut BytesMut, body_bytes_max: usize) -> Result<Bytes, TooLong> {
    let mut rest = &buffer[..];
    loop {
        match Frame::first(rest, body_bytes_max) {
            Ok(Some(frame)) => rest.advance(frame.size()),
            // The frames before an overlong one are still answered.
            Err(too_long) if rest.len() == buffer.len() => return Err(too_long),
            _ => return Ok(buffer.split_to(buffer.len() - rest.len()).freeze()),
        }
    }
}

/// Writes a frame of any kind, whose body is the pieces joined.
pub fn put(out: &mut BytesMut, id: u32, kind: u16, pieces: &[&[u8]]) {
    let body_len = pieces.iter().map(|piece| piece.len()).sum::<usize>() as u32;
    let header = Header { body_len: body_len.into(), id: id.into(), kind: kind.into() };
    out.extend_from_slice(header.as_bytes());
    pieces.iter().for_each(|piece| out.extend_from_slice(piece));
}

pub fn put_hello(out: &mut BytesMut, id: u32, api_key: &str) {
    let head = HelloHead { magic: MAGIC, version: VERSION.into() };
    put(out, id, kind::HELLO, &[head.as_bytes(), api_key.as_bytes()]);
}

pub fn put_welcome(out: &mut BytesMut, id: u32) {
    let request_bytes_max = (REQUEST_BYTES_MAX as u32).into();
    let head = WelcomeHead { version: VERSION.into(), window: WINDOW.into(), request_bytes_max };
    put(out, id, kind::WELCOME, &[head.as_bytes()]);
}

/// `kind` is [`kind::CLAIM`] or [`kind::PEEK`].
pub fn put_claim(out: &mut BytesMut, id: u32, kind: u16, envelope: Id, claim: &Claim) {
    let (group, passphrase) = (claim.credentials.group(), claim.credentials.passphrase());
    let head = ClaimHead {
        envelope: envelope.bits().into(),
        token: claim.token.0,
        attempt: claim.attempt.into(),
        user_len: claim.user.len() as u8,
        group_len: group.len() as u8,
    };
    put(out, id, kind, &[head.as_bytes(), claim.user.as_bytes(), group, passphrase]);
}

pub fn put_order(out: &mut BytesMut, id: u32, sale: Id, purchase: &Purchase) {
    let (user, key) = (purchase.user.as_bytes(), purchase.key());
    let head = OrderHead {
        sale: sale.bits().into(),
        token: purchase.token.0,
        quantity: purchase.quantity.into(),
        user_len: user.len() as u8,
        key_len: key.len() as u8,
    };
    put(out, id, kind::ORDER, &[head.as_bytes(), user, key, purchase.reference().as_bytes()]);
}

/// Refuses, and writes nothing for, a call that no frame can carry.
pub fn put_call(out: &mut BytesMut, id: u32, call: &Call) -> Result<(), Refusal> {
    let method = METHODS.iter().position(|method| *method == call.method);
    let head = CallHead {
        method: method.ok_or(Refusal::invalid("method: must be GET or POST"))? as u8,
        key_len: (call.idempotency_key.len().try_into())
            .map_err(|_| Refusal::invalid("Idempotency-Key: at most 255 bytes"))?,
        target_len: u16::try_from(call.target.len()).map_err(|_| Code::TooLarge)?.into(),
    };
    let pieces = [head.as_bytes(), call.idempotency_key, call.target.as_bytes(), call.body];
    if pieces.iter().map(|piece| piece.len()).sum::<usize>() > REQUEST_BYTES_MAX {
        return Err(Code::TooLarge.into());
    }
    put(out, id, kind::CALL, &pieces);
    Ok(())
}

pub fn put_reply(out: &mut BytesMut, id: u32, reply: &Reply) {
    match reply {
        Reply::Share { share, replayed } => {
            let head = ShareHead {
                log: share.id.log.0.into(),
                position: share.id.position.into(),
                attempt: share.attempt.into(),
                amount: share.amount.units().into(),
                claimed_at: share.claimed_at.0.into(),
                flags: (u8::from(*replayed) * REPLAYED) | (u8::from(share.is_coupon) * COUPON),
            };
            put(out, id, kind::SHARE, &[head.as_bytes()]);
        }
        Reply::Hold { hold, replayed } => {
            let head = HoldHead {
                sale: hold.id.sale.bits().into(),
                number: hold.id.number.into(),
                quantity: hold.quantity.into(),
                created_at: hold.created_at.0.into(),
                expires_at: hold.expires_at.0.into(),
                flags: u8::from(*replayed) * REPLAYED,
            };
            put(out, id, kind::HOLD, &[head.as_bytes()]);
        }
        Reply::Available => put(out, id, kind::AVAILABLE, &[]),
        Reply::Document(document) => {
            let head = DocumentHead {
                status: document.status.into(),
                flags: u8::from(document.replayed) * REPLAYED,
                max_age_secs: document.max_age_secs.into(),
                retry_after_secs: document.retry_after_secs.into(),
            };
            put(out, id, kind::DOCUMENT, &[head.as_bytes(), &document.body]);
        }
        Reply::Refused(Refusal { code, detail, retry_after_secs }) => {
            let head = RefusedHead {
                code: (*code as u16).into(),
                retry_after_secs: (*retry_after_secs).into(),
            };
            // A crowd of latecomers needs no words beyond the code.
            let detail = if detail == code.title() { "" } else { detail };
            put(out, id, kind::REFUSED, &[head.as_bytes(), detail.as_bytes()]);
        }
        Reply::Part(_) | Reply::Shares(_) | Reply::Released { .. } | Reply::Done => {
            unreachable!("no frame asks for the daemon's own replies")
        }
    }
}
