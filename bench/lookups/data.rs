//! The ledger that is searched. It is filled through the API, and remembers what the answers must be.

use std::{cell::RefCell, fmt, time::Instant};

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use hongbao::{
    client::{Client, NewOrder},
    domain::{Claim, Id, ShareId, Time, Token, UserId},
};
use hongbao_loadgen::hongbao::Hongbao;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// The user with a million entries.
pub const HEAVY: &str = "heavy";
/// One of the crowd, who also has an order in every open sale.
pub const ORDINARY: &str = "user-0";
/// How many there are of each rare thing, such as frozen envelopes: a little more than a page.
pub const RARE: u64 = 120;
/// The shares of a large envelope that stays open.
pub const LARGE_COUNT: u64 = 5_000;

/// Every kind of entry is added in each round, so that all are spread over the ledger's time.
const ROUNDS: u64 = 10;
/// The shares of each envelope that the heavy user wins.
const HEAVY_COUNT: u64 = 100;
const SHARE: u64 = 100;
const SPONSOR: &str = "sponsor";
const IN_FLIGHT: usize = 4_096;

/// An envelope or a sale.
#[derive(Clone, Copy, Deserialize)]
pub struct Made {
    pub id: Id,
    token: Token,
}

/// Every share is of the same amount, so counts are enough to know the sums.
#[derive(Default)]
pub struct Counts {
    pub envelopes: u64,
    pub wallet_claims: u64,
    pub external_claims: u64,
    /// When these users won their shares.
    pub heavy: Vec<Time>,
    pub ordinary: Vec<Time>,
}

pub struct Data {
    users: u64,
    pub counts: Counts,
    /// The small envelopes. The one at `n` has the payment `pay-n` and the reference `chat-n`.
    pub small: Vec<Made>,
    /// A finished envelope, and its number of shares.
    pub crowded: (Id, u64),
    /// A span that holds every entry.
    pub span: [Time; 2],
}

struct Filler<'a> {
    client: &'a Client,
    users: u64,
    counts: RefCell<Counts>,
}

impl Data {
    pub async fn build(daemon: &Hongbao, scale: f64) -> Result<Self> {
        let (client, from, started) = (daemon.client(), now(), Instant::now());
        let per_round = |all: f64| (all * scale) as u64 / ROUNDS;
        let (users, crowd_shares) = ((2e5 * scale) as u64, per_round(7.1e6));
        let filler = Filler { client: &client, users, counts: RefCell::default() };
        let deposit = json!({"amount": 1_000_000_000_000_u64});
        filler.post::<Value>(&format!("users/{SPONSOR}/deposits"), deposit).await?;

        // These come first, so that a search for them has all the others in its way.
        filler.rare_things().await?;
        let (mut small, mut crowded) = (Vec::new(), Vec::new());
        for round in 1..=ROUNDS {
            small.extend(filler.small_envelopes(small.len() as u64, per_round(1e6)).await?);
            filler.heavy_claims(per_round(1e6)).await?;
            crowded.push((filler.crowd(crowd_shares).await?, crowd_shares));
            eprintln!(
                "Round {round} of {ROUNDS} is stored after {} s",
                started.elapsed().as_secs()
            );
        }
        eprintln!("Folding");
        daemon.await_folding().await?;
        let span = [Time(from.0 - 1_000), now()];
        Ok(Self { users, counts: filler.counts.take(), small, crowded: crowded[0], span })
    }

    /// Adds shares after the span, and returns how many. The ordinary user wins one of them.
    pub async fn add_backlog(&self, client: &Client) -> Result<u64> {
        Filler { client, users: self.users, counts: RefCell::default() }.crowd(self.users).await?;
        Ok(self.users)
    }

    /// The deposit, the sends and the claims.
    pub fn entries(&self) -> u64 {
        1 + self.counts.envelopes + self.counts.wallet_claims + self.counts.external_claims
    }
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Counts { envelopes, heavy, .. } = &self.counts;
        let (entries, users, heavy) = (self.entries(), self.users, heavy.len());
        write!(
            f,
            "{entries} entries, {envelopes} envelopes, {users} users, and one user with {heavy} entries"
        )
    }
}

impl Made {
    pub fn peek_by(&self, user: &str) -> Value {
        json!({"user": user, "token": self.token})
    }
}

impl Filler<'_> {
    async fn rare_things(&self) -> Result<()> {
        let later = json!({"starts_at": Time(now().0 + 3_600_000)});
        at_once(RARE, async |n| {
            self.send(SPONSOR, 10, later.clone()).await?;
            self.send(SPONSOR, LARGE_COUNT, json!({"parts": 1})).await?;
            let envelope = self.send(SPONSOR, 10, json!({})).await?;
            self.post::<Value>(&format!("admin/envelopes/{}/freeze", envelope.id), json!({}))
                .await?;

            self.post::<Value>("sales", json!({"stock": 10, "starts_at": later["starts_at"]}))
                .await?;
            let terms = json!({"stock": 10, "hold_secs": 3_600, "reference": format!("sale-{n}")});
            let sale: Made = self.post("sales", terms).await?;
            self.client.place_order(sale.id, &NewOrder::by(user(0), sale.token), None).await?;
            Ok(())
        })
        .await?;

        // Most payouts that are reported are paid.
        let count = 1_000;
        let terms =
            json!({"payment_id": "payouts", "attempts": count, "max_wins": count, "parts": 1});
        let (envelope, payee) = (self.send(SPONSOR, count, terms).await?, "payee".parse().unwrap());
        let items = at_once(count, async |n| {
            let id = self.claim(envelope, payee, n, true).await?;
            Ok(json!({"id": id, "state": if n < RARE { "failed" } else { "paid" }}))
        });
        self.post::<Value>("payouts", json!({"items": items.await?})).await.map(drop)
    }

    /// Nine in ten are claimed, which finishes them.
    async fn small_envelopes(&self, first: u64, count: u64) -> Result<Vec<Made>> {
        let mut sent = at_once(count, async |n| {
            let n = first + n;
            let terms = json!({"payment_id": format!("pay-{n}"), "reference": format!("chat-{n}")});
            Ok((n, self.send(&user(n % self.users), 1, terms).await?))
        })
        .await?;
        sent.sort_unstable_by_key(|(n, _)| *n);
        let claimed = &sent[sent.len() / 10..];
        at_once(claimed.len() as u64, async |at| {
            let (n, envelope) = claimed[at as usize];
            self.claim(envelope, user((n + 1) % self.users), 0, true).await.map(drop)
        })
        .await?;
        Ok(sent.into_iter().map(|(_, envelope)| envelope).collect())
    }

    async fn heavy_claims(&self, shares: u64) -> Result<()> {
        let envelopes = at_once(shares / HEAVY_COUNT, async |_| {
            let payment_id = format!("{:032x}", rand::random::<u128>());
            let terms =
                json!({"payment_id": payment_id, "attempts": HEAVY_COUNT, "max_wins": HEAVY_COUNT});
            self.send(SPONSOR, HEAVY_COUNT, terms).await
        });
        let (envelopes, heavy) = (envelopes.await?, HEAVY.parse().unwrap());
        let claims = at_once(envelopes.len() as u64 * HEAVY_COUNT, async |n| {
            let envelope = envelopes[(n / HEAVY_COUNT) as usize];
            self.claim(envelope, heavy, n % HEAVY_COUNT, true).await.map(drop)
        });
        claims.await.map(drop)
    }

    /// One envelope, which all the users claim in turn until it is finished.
    async fn crowd(&self, shares: u64) -> Result<Id> {
        let attempts = shares.div_ceil(self.users);
        let terms = json!({"attempts": attempts, "max_wins": attempts, "parts": 1});
        let envelope = self.send(SPONSOR, shares, terms).await?;
        at_once(shares, async |n| {
            self.claim(envelope, user(n % self.users), n / self.users, false).await.map(drop)
        })
        .await?;
        Ok(envelope.id)
    }

    async fn send(&self, sender: &str, count: u64, mut terms: Value) -> Result<Made> {
        terms["sender"] = sender.into();
        terms["count"] = count.into();
        terms["total"] = amount_of(count).into();
        terms["split"] = "equal".into();
        self.counts.borrow_mut().envelopes += 1;
        self.post("envelopes", terms).await
    }

    async fn claim(
        &self,
        envelope: Made,
        user: UserId,
        earlier_wins: u64,
        is_external: bool,
    ) -> Result<ShareId> {
        let claim = Claim { attempt: earlier_wins as u32 + 1, ..Claim::by(user, envelope.token) };
        let share = self.client.claim(envelope.id, &claim).await.context("a claim")?.value;
        let counts = &mut *self.counts.borrow_mut();
        *if is_external { &mut counts.external_claims } else { &mut counts.wallet_claims } += 1;
        match &*user {
            HEAVY => counts.heavy.push(share.claimed_at),
            ORDINARY => counts.ordinary.push(share.claimed_at),
            _ => {}
        }
        Ok(share.id)
    }

    async fn post<T: DeserializeOwned>(&self, path: &str, body: Value) -> Result<T> {
        let answer = self.client.post(&format!("/v1/{path}"), &body, None).await;
        Ok(answer.with_context(|| format!("POST /v1/{path}"))?.value)
    }
}

pub fn amount_of(shares: u64) -> u64 {
    shares * SHARE
}

fn user(n: u64) -> UserId {
    format!("user-{n}").parse().expect("the name is short and plain")
}

fn now() -> Time {
    Time(jiff::Timestamp::now().as_millisecond())
}

/// The results are in the order in which they came.
async fn at_once<T>(count: u64, call: impl AsyncFn(u64) -> Result<T>) -> Result<Vec<T>> {
    stream::iter(0..count).map(|n| call(n)).buffer_unordered(IN_FLIGHT).try_collect().await
}
