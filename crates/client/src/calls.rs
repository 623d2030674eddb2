//! The methods that are not generated: calls with a frame of their own, dry runs, short forms, and
//! raw calls.

use futures_util::future::join_all;
use hongbao_protocol::{
    call::Call,
    coupon, envelope,
    frame::{self, kind},
    route::Route,
    wallet,
};
use hongbao_types::{
    Checkout, Claim, CouponView, Document, EntryKind, EntryView, FailedPayout, Hold, Id, List,
    ListOptions, NewEnvelope, OrderId, OrderView, Purchase, Quote, Redemption, Reply, Share,
    Statement, Terms, Text, Time, Token, UserId,
};
use http::Method;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Client, Error,
    outgoing::{Outgoing, key_or_new},
};

/// The result of a call that takes effect once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer<T> {
    pub value: T,
    /// The call had already taken effect, perhaps in one of the client's own earlier attempts.
    pub replayed: bool,
}

/// What a claim would get. If the claim would be refused, the peek returns that [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peek {
    Available,
    Claimed(Share),
}

/// What a buyer asks of a sale.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewOrder {
    pub token: Token,
    pub user: UserId,
    pub quantity: u32,
    pub reference: Option<Text>,
}

impl NewOrder {
    /// An order for one unit.
    pub fn by(user: UserId, token: Token) -> Self {
        Self { token, user, quantity: 1, reference: None }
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
        Ok(Outgoing::new(Method::GET, target).send(self).await?.value)
    }

    /// A POST with an idempotency key, which a call that needs none ignores.
    pub async fn post<T: DeserializeOwned>(
        &self,
        target: &str,
        body: &(impl Serialize + Sync),
        key: Option<&str>,
    ) -> Result<Answer<T>, Error> {
        Outgoing::new(Method::POST, target).body(body).key(key).send(self).await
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

    /// Makes the peeks at once, and returns the result of each, in order.
    pub async fn peek_many(&self, claims: &[(Id, Claim)]) -> Vec<Result<Peek, Error>> {
        join_all(claims.iter().map(|(envelope, claim)| self.peek(*envelope, claim))).await
    }

    async fn open(&self, kind: u16, envelope: Id, claim: &Claim) -> Result<Reply, Error> {
        self.request(|out, id| {
            frame::put_claim(out, id, kind, envelope, claim);
            Ok(())
        })
        .await
    }

    /// Holds stock until the order is confirmed, is cancelled or lapses.
    pub async fn place_order(
        &self,
        sale: Id,
        order: &NewOrder,
        key: Option<&str>,
    ) -> Result<Answer<Hold>, Error> {
        let (NewOrder { token, user, quantity, reference }, key) = (order, key_or_new(key));
        let purchase = Purchase::new(*token, *user, *quantity, key.as_bytes(), reference.as_ref())?;
        let reply = self.request(|out, id| {
            frame::put_order(out, id, sale, &purchase);
            Ok(())
        });
        let answer = reply.await.and_then(|reply| match reply {
            Reply::Hold { hold, replayed } => Ok(Answer { value: hold, replayed }),
            _ => Err(Error::unreadable("it is not a hold")),
        });
        answer.map_err(|error| Error { idempotency_key: Some(key), ..error })
    }

    /// Gives an order's stock back, even if it is confirmed.
    pub async fn cancel_order(&self, id: OrderId) -> Result<OrderView, Error> {
        self.cancel_order_if(id, None).await
    }

    /// Lists the coupons that a user can spend, the soonest to expire first.
    pub async fn coupons(
        &self,
        user: &UserId,
        list: &ListOptions,
    ) -> Result<List<CouponView>, Error> {
        self.coupons_in(user, None, list).await
    }

    /// Gives a hold's coupons back. A redemption in another state is answered as it is.
    pub async fn cancel_redemption(&self, id: Id) -> Result<Redemption, Error> {
        Ok(Outgoing::to(&coupon::routes::CancelRedemption).path_value(id).send(self).await?.value)
    }

    /// Lists a user's entries, newest first.
    pub async fn entries(
        &self,
        user: &UserId,
        kind: Option<EntryKind>,
        list: &ListOptions,
    ) -> Result<List<EntryView>, Error> {
        self.entries_between(user, kind, None, None, list).await
    }

    /// Sums all the money held in envelopes. By default `from` is the beginning, and `to` is now.
    pub async fn statement(
        &self,
        from: Option<Time>,
        to: Option<Time>,
    ) -> Result<Statement, Error> {
        self.statement_of(from, to, None).await
    }

    /// Lists the entries whose payout failed, until they are paid.
    pub async fn failed_payouts(&self, list: &ListOptions) -> Result<List<FailedPayout>, Error> {
        Ok(Outgoing::to(&wallet::routes::FailedPayouts).query(list).send(self).await?.value)
    }

    /// Whether the send would succeed now, and with what terms. Nothing is sent.
    pub async fn check_send(&self, envelope: &NewEnvelope) -> Result<Terms, Error> {
        Ok(dry_run(&envelope::routes::Send, envelope).send(self).await?.value)
    }

    /// How the checkout would be paid now. Nothing is spent.
    pub async fn quote(&self, checkout: &Checkout) -> Result<Quote, Error> {
        Ok(dry_run(&coupon::routes::Redeem, checkout).send(self).await?.value)
    }
}

fn dry_run(route: &Route, body: &impl Serialize) -> Outgoing {
    Outgoing::to(route).query(&[("dry_run", true)]).body(body)
}
