//! What a request gets back, whichever interface it came through.

use bytes::Bytes;
use serde::Serialize;

use crate::{Code, Hold, PartStatus, Problem, Refusal, Share, ShareView, to_json};

#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    /// A claim won. `replayed` if an earlier request had already won this share.
    Share { share: Share, replayed: bool },
    /// An order was placed. `replayed` if an earlier request had already placed it.
    Hold { hold: Hold, replayed: bool },
    /// A peek found that a claim could get a share.
    Available,
    /// The request was turned down.
    Refused(Refusal),
    /// Any other answer, as JSON.
    Document(Box<Document>),
    /// For the daemon's own use: the state of one log of an envelope.
    Part(Box<PartStatus>),
    /// For the daemon's own use: shares that were asked for.
    Shares(Vec<ShareView>),
    /// For the daemon's own use: so many holds were cancelled, and whether others may be left.
    Released { holds: u32, has_more: bool },
    /// For the daemon's own use: a command with nothing to report is done.
    Done,
}

/// A JSON answer, with what HTTP says in its status and headers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    pub status: u16,
    pub replayed: bool,
    /// Zero for none.
    pub retry_after_secs: u32,
    /// How long a shared cache may keep it; zero forbids that.
    pub max_age_secs: u16,
    pub body: Bytes,
}

impl Reply {
    pub fn into_shares(self) -> Vec<ShareView> {
        if let Self::Shares(shares) = self { shares } else { Vec::new() }
    }
}

impl Document {
    pub fn new(status: u16, body: impl Into<Bytes>) -> Self {
        Self { status, replayed: false, retry_after_secs: 0, max_age_secs: 0, body: body.into() }
    }

    pub fn ok(value: &impl Serialize) -> Self {
        Self::new(200, to_json(value))
    }

    pub fn created(value: &impl Serialize) -> Self {
        Self::new(201, to_json(value))
    }
}

impl From<Refusal> for Document {
    fn from(refusal: Refusal) -> Self {
        let (status, retry_after_secs) = (refusal.code.status(), refusal.retry_after_secs);
        Self { retry_after_secs, ..Self::new(status, to_json(&Problem::from(refusal))) }
    }
}

impl From<Document> for Reply {
    fn from(document: Document) -> Self {
        Self::Document(Box::new(document))
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Code> for Reply {
    fn from(code: Code) -> Self {
        Self::Refused(code.into())
    }
}

impl From<Result<Document, Refusal>> for Reply {
    fn from(result: Result<Document, Refusal>) -> Self {
        result.map_or_else(Self::from, Self::from)
    }
}
