//! The API's calls, with their types.
//!
//! A call that takes a `key` makes one up when given `None`. That covers the client's own retries;
//! to be safe across a restart of the caller too, pass a key that is stored with the work.

use std::fmt::Display;

use futures_util::future::join_all;
use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, de::DeserializeOwned};

use super::{Client, Error};
use crate::{
    domain::{
        Claim, Credentials, Currency, Document, EntryKind, EntryView, EnvelopeView, Id, List,
        NewEnvelope, Receipt, Reply, Share, ShareView, Statement, Terms, Time, Token, Transfer,
        UserId, Wallet, to_json,
    },
    wire::{
        call::Call,
        frame::{self, kind},
    },
};

/// The result of a call that takes effect once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer<T> {
    pub value: T,
    /// It had happened before this attempt, perhaps in an earlier attempt of the same call.
    pub replayed: bool,
}

/// What a claim would find. What it would be refused with is an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peek {
    Available,
    Claimed(Share),
}

/// Which stretch of a list is wanted; by default, its first 100 items.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Stretch {
    pub limit: Option<usize>,
    /// The `next` of the stretch before.
    pub cursor: Option<String>,
}

impl Claim {
    /// A first attempt, with no group or passphrase.
    pub fn by(user: UserId, token: Token) -> Self {
        Self { token, user, attempt: 1, credentials: Credentials::default() }
    }
}

impl EnvelopeView {
    pub fn claim_by(&self, user: UserId) -> Claim {
        Claim::by(user, self.token)
    }
}

impl Client {
    /// Any call of the HTTP API. A problem document comes back as an [`Error`].
    pub async fn call(&self, call: &Call<'_>) -> Result<Document, Error> {
        match self.request(|out, id| frame::put_call(out, id, call)).await? {
            Reply::Document(document) => Ok(*document),
            _ => Err(Error::unreadable("it is not a document")),
        }
    }

    /// `target` is a path with its query string.
    pub async fn get<T: DeserializeOwned>(&self, target: &str) -> Result<T, Error> {
        let call = Call { method: Method::GET, target, idempotency_key: b"", body: b"" };
        Ok(read(self.call(&call).await?)?.value)
    }

    /// A POST with an idempotency key, which a call that needs none ignores.
    pub async fn post<T: DeserializeOwned>(
        &self,
        target: &str,
        body: &(impl Serialize + Sync),
        key: Option<&str>,
    ) -> Result<Answer<T>, Error> {
        let key = key_or_new(key);
        let (idempotency_key, body) = (key.as_bytes(), &to_json(body));
        let call = Call { method: Method::POST, target, idempotency_key, body };
        let answer = self.call(&call).await.and_then(read);
        answer.map_err(|error| error.sent_with(key))
    }

    /// A POST that has no body and is safe to repeat as it is.
    pub(super) async fn act<T: DeserializeOwned>(&self, target: &str) -> Result<T, Error> {
        let call = Call { method: Method::POST, target, idempotency_key: b"", body: b"" };
        Ok(read(self.call(&call).await?)?.value)
    }

    pub async fn claim(&self, envelope: Id, claim: &Claim) -> Result<Answer<Share>, Error> {
        match self.open(kind::CLAIM, envelope, claim).await? {
            Reply::Share { share, replayed } => Ok(Answer { value: share, replayed }),
            _ => Err(Error::unreadable("it is not a share")),
        }
    }

    /// Makes the claims at once, and returns the result of each, in order.
    pub async fn claim_many(&self, claims: &[(Id, Claim)]) -> Vec<Result<Answer<Share>, Error>> {
        join_all(claims.iter().map(|(envelope, claim)| self.claim(*envelope, claim))).await
    }

    pub async fn peek(&self, envelope: Id, claim: &Claim) -> Result<Peek, Error> {
        match self.open(kind::PEEK, envelope, claim).await? {
            Reply::Share { share, .. } => Ok(Peek::Claimed(share)),
            Reply::Available => Ok(Peek::Available),
            _ => Err(Error::unreadable("it does not fit a peek")),
        }
    }

    async fn open(&self, kind: u16, envelope: Id, claim: &Claim) -> Result<Reply, Error> {
        self.request(|out, id| {
            frame::put_claim(out, id, kind, envelope, claim);
            Ok(())
        })
        .await
    }

    pub async fn send(
        &self,
        envelope: &NewEnvelope,
        key: Option<&str>,
    ) -> Result<Answer<EnvelopeView>, Error> {
        self.post("/v1/envelopes", envelope, key).await
    }

    /// Whether the send would succeed now, and with what terms. Nothing is sent.
    pub async fn check_send(&self, envelope: &NewEnvelope) -> Result<Terms, Error> {
        Ok(self.post("/v1/envelopes?dry_run=true", envelope, None).await?.value)
    }

    pub async fn envelope(&self, id: Id) -> Result<EnvelopeView, Error> {
        self.get(&format!("/v1/envelopes/{id}")).await
    }

    pub async fn cancel(&self, id: Id) -> Result<EnvelopeView, Error> {
        self.act(&format!("/v1/envelopes/{id}/cancel")).await
    }

    pub async fn shares(&self, id: Id, stretch: &Stretch) -> Result<List<ShareView>, Error> {
        self.get(&format!("/v1/envelopes/{id}/claims?{}", query(stretch))).await
    }

    /// One user's shares, each with how far its payout has come.
    pub async fn shares_of(&self, id: Id, user: &UserId) -> Result<Vec<ShareView>, Error> {
        let target = format!("/v1/envelopes/{id}/claims/{}", segment(user));
        Ok(self.get::<List<_>>(&target).await?.items)
    }

    pub async fn deposit(
        &self,
        user: &UserId,
        transfer: &Transfer,
        key: Option<&str>,
    ) -> Result<Answer<Receipt>, Error> {
        self.post(&format!("/v1/users/{}/deposits", segment(user)), transfer, key).await
    }

    pub async fn withdraw(
        &self,
        user: &UserId,
        transfer: &Transfer,
        key: Option<&str>,
    ) -> Result<Answer<Receipt>, Error> {
        self.post(&format!("/v1/users/{}/withdrawals", segment(user)), transfer, key).await
    }

    pub async fn wallet(&self, user: &UserId) -> Result<Wallet, Error> {
        self.get(&format!("/v1/users/{}", segment(user))).await
    }

    /// Newest first.
    pub async fn entries(
        &self,
        user: &UserId,
        kind: Option<EntryKind>,
        stretch: &Stretch,
    ) -> Result<List<EntryView>, Error> {
        let kind = query(&kind.map(|kind| ("kind", kind)).as_slice());
        self.get(&format!("/v1/users/{}/entries?{}&{kind}", segment(user), query(stretch))).await
    }

    /// The feed, oldest first. Its items are of several shapes, told apart by `kind`.
    pub async fn events(&self, stretch: &Stretch) -> Result<List<serde_json::Value>, Error> {
        self.get(&format!("/v1/events?{}", query(stretch))).await
    }

    /// The money held in envelopes. By default, from the beginning until now.
    pub async fn statement(
        &self,
        from: Option<Time>,
        to: Option<Time>,
    ) -> Result<Statement, Error> {
        self.get(&format!("/v1/statement?{}", query(&[("from", from), ("to", to)]))).await
    }

    pub async fn currency(&self) -> Result<Currency, Error> {
        self.get("/v1/currency").await
    }
}

fn read<T: DeserializeOwned>(document: Document) -> Result<Answer<T>, Error> {
    let value = serde_json::from_slice(&document.body).map_err(Error::unreadable)?;
    Ok(Answer { value, replayed: document.replayed })
}

pub(super) fn key_or_new(key: Option<&str>) -> String {
    key.map_or_else(|| format!("{:032x}", rand::random::<u128>()), str::to_owned)
}

pub(super) fn segment(user: &UserId) -> impl Display {
    utf8_percent_encode(user, NON_ALPHANUMERIC)
}

pub(super) fn query(fields: &impl Serialize) -> String {
    serde_urlencoded::to_string(fields).expect("our queries are flat")
}
