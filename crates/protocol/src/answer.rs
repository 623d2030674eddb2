//! Turns the replies to a call's requests into its JSON answer.

use std::borrow::Cow;

use hongbao_types::{Code, Document, Refusal, Reply, ShareView, Text, UserId};
use serde::Serialize;

/// What kind of answer a call expects. Replies leave the user out, so it waits here.
pub enum Shape {
    Document,
    Claim(UserId),
    Peek(UserId),
    /// With the order's reference.
    Purchase(UserId, Option<Text>),
    /// `None` stands for a claim that could not be read.
    Batch(Vec<Option<UserId>>),
    PeekBatch(Vec<Option<UserId>>),
    /// A send that could not be read. This refusal stands unless its payment is already used.
    InvalidSend(Refusal),
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Peek))]
pub struct Peeked {
    /// `available`, `claimed`, or the code that a claim would get.
    pub status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share: Option<ShareView>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ClaimResults {
    pub results: Vec<ClaimResult>,
}

/// A share, or the `code` and `detail` of a refusal.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(untagged)]
pub enum ClaimResult {
    Claimed(Claimed),
    Refused(Refused),
}

/// A claim of a batch won this share.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Claimed {
    #[serde(flatten)]
    share: ShareView,
    replayed: bool,
}

/// One item of a batch was refused.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Refused {
    code: Code,
    detail: Cow<'static, str>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PeekResults {
    pub results: Vec<PeekResult>,
}

/// A peek's answer, or the `code` and `detail` of a refusal.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(untagged)]
pub enum PeekResult {
    Peeked(Peeked),
    Refused(Refused),
}

impl From<Refusal> for Refused {
    fn from(Refusal { code, detail, .. }: Refusal) -> Self {
        Self { code, detail }
    }
}

impl Shape {
    pub fn answer(self, mut replies: impl Iterator<Item = Reply>) -> Document {
        if let Self::Batch(users) = self {
            let results = users.into_iter().zip(replies).map(claim_result).collect();
            return Document::ok(&ClaimResults { results });
        }
        if let Self::PeekBatch(users) = self {
            let result = |(user, reply)| match peeked(user, reply) {
                Ok(peeked) => PeekResult::Peeked(peeked),
                Err(refusal) => PeekResult::Refused(refusal.into()),
            };
            return Document::ok(&PeekResults {
                results: users.into_iter().zip(replies).map(result).collect(),
            });
        }
        match (self, replies.next().expect("a call has a reply for each request")) {
            (Self::InvalidSend(refusal), Reply::Document(checked)) if checked.status <= 403 => {
                refusal.into()
            }
            (_, Reply::Document(document)) => *document,
            (Self::Claim(user), Reply::Share { share, replayed }) => {
                let status = if replayed { 200 } else { 201 };
                Document { status, replayed, ..Document::ok(&share.view(user)) }
            }
            (Self::Purchase(user, reference), Reply::Hold { hold, replayed }) => {
                Document { replayed, ..Document::created(&hold.view(user, reference)) }
            }
            (Self::Peek(user), reply) => {
                peeked(Some(user), reply).map_or_else(Document::from, |it| Document::ok(&it))
            }
            (_, reply) => refusal(reply).into(),
        }
    }
}

fn peeked(user: Option<UserId>, reply: Reply) -> Result<Peeked, Refusal> {
    let (status, share) = match (user, reply) {
        (Some(user), Reply::Share { share, .. }) => ("claimed", Some(share.view(user))),
        (_, Reply::Available) => ("available", None),
        (_, Reply::Refused(Refusal { code, .. })) if is_verdict(code) => (code.name(), None),
        (_, reply) => return Err(refusal(reply)),
    };
    Ok(Peeked { status, share })
}

/// Whether a code is about the envelope and the user, and not about the request itself.
fn is_verdict(code: Code) -> bool {
    code.status() == 409 || matches!(code, Code::NotInvited | Code::WrongPassphrase | Code::Blocked)
}

fn claim_result((user, reply): (Option<UserId>, Reply)) -> ClaimResult {
    match (user, reply) {
        (Some(user), Reply::Share { share, replayed }) => {
            ClaimResult::Claimed(Claimed { share: share.view(user), replayed })
        }
        (_, reply) => ClaimResult::Refused(refusal(reply).into()),
    }
}

/// A reply that does not fit its request can only come from a confused peer.
fn refusal(reply: Reply) -> Refusal {
    match reply {
        Reply::Refused(refusal) => refusal,
        _ => Code::Unknown.into(),
    }
}
