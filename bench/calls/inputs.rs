//! The data that the calls are timed on, built through the API.

use std::fmt;

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use hongbao::{
    client::{self, Client, NewOrder},
    domain::{Claim, EnvelopeView, Id, OrderId, Redemption, ShareId, Token, UserId, WebhookStatus},
};
use hongbao_loadgen::hongbao::Hongbao;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The default length of a list. No input is smaller than this.
pub const LIMIT: u64 = 100;
/// The shares and the stock that are left for the timed calls.
const SPARE: u64 = 200;
const IN_FLIGHT: usize = 4_096;

pub const SENDER: &str = "发红包的人";
/// The user with the long history of entries.
pub const WINNER: &str = "手气最佳";
/// The user with the many coupons.
pub const SHOPPER: &str = "购物狂";

#[derive(Clone, Copy)]
pub struct Sizes {
    big_shares: u64,
    huge_shares: u64,
    stock: u64,
    entries: u64,
    coupons: u64,
    blocks: u64,
    recipients: u64,
}

pub struct Inputs {
    client: Client,
    pub big: NearlyFull,
    pub huge: NearlyFull,
    /// An envelope for all of `recipients`.
    pub invitation: EnvelopeView,
    pub recipients: Vec<String>,
    pub sale: NearlyFull,
    pub template: Id,
    /// The cursors of the last pages.
    pub oldest_entries: u64,
    pub newest_events: u64,
    pub last_blocks: String,
}

/// An envelope or a sale that is nearly used up.
pub struct NearlyFull {
    pub id: Id,
    pub token: Token,
    pub taken: u64,
    /// One of the users who have a share or an order.
    pub user: String,
}

/// What one round of the calls uses up.
pub struct Fresh {
    pub user: String,
    pub envelope: Id,
    pub sale: Id,
    pub order: OrderId,
    pub redemption: Id,
    /// Confirmed, so that it can be returned.
    pub sold_order: OrderId,
    /// Redemptions that hold a coupon: one to confirm, and one to cancel.
    pub holds: [Id; 2],
    pub coupon: String,
    /// A share of an envelope whose payment id and reference are `user`.
    pub payout: ShareId,
}

impl Sizes {
    pub fn scaled(scale: f64) -> Self {
        let [big_shares, huge_shares, stock] =
            [1e6, 1e7, 1e6].map(|full| ((full * scale) as u64).max(LIMIT + SPARE));
        let [entries, coupons, blocks, recipients] =
            [1e6, 1e4, 2e3, 2e3].map(|full| ((full * scale) as u64).max(1).next_multiple_of(LIMIT));
        Self { big_shares, huge_shares, stock, entries, coupons, blocks, recipients }
    }
}

impl fmt::Display for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { big_shares, huge_shares, stock, entries, coupons, blocks, recipients } = self;
        write!(
            f,
            "a big envelope of {big_shares} shares with 64-byte user ids, a huge one of {huge_shares} \
             with Chinese ones, a sale of {stock}, a user with {entries} entries, one with {coupons} \
             coupons, {recipients} recipients and {blocks} blocked users; the huge envelope and the \
             sale still wait for settlement"
        )
    }
}

impl Inputs {
    /// Folding everything would take minutes, so the last inputs are not even settled.
    pub async fn build(
        daemon: &Hongbao,
        sizes: Sizes,
        hold_settlement: impl AsyncFnOnce() -> Result<()>,
    ) -> Result<Self> {
        let client = daemon.client();
        eprintln!("Building {} entries and {} coupons", sizes.entries, sizes.coupons);
        let deposit = json!({"amount": 1_000_000_000_000_u64});
        post::<Value>(&client, &format!("users/{}/deposits", encode(SENDER)), deposit).await?;
        let template = post(&client, "coupon-templates", json!({"valid_secs": 86_400})).await?;
        let template = field(&template, "id")?;
        let of_coupons = send_for_one(&client, sizes.coupons, Some(template)).await?;
        let of_cash = send_for_one(&client, sizes.entries, None).await?;
        let oldest_entries = latest_event(&client).await? + LIMIT + 1;
        win_all(&client, &of_cash, WINNER).await?;
        win_all(&client, &of_coupons, SHOPPER).await?;

        let recipients: Vec<_> = (0..sizes.recipients).map(long_user).collect();
        let terms = json!({"total": 1_000_000, "count": LIMIT, "recipients": recipients});
        let invitation = send(&client, terms).await?;
        let blocked = |n| format!("blocked-{n:06}");
        for n in 1..=sizes.blocks {
            post::<Value>(&client, &format!("admin/users/{}/block", blocked(n)), json!({})).await?;
        }
        let big = crowd_envelope(&client, sizes.big_shares, long_user).await?;
        eprintln!("Folding");
        daemon.await_folding().await?;
        hold_settlement().await?;

        Ok(Self {
            huge: crowd_envelope(&client, sizes.huge_shares, chinese_user).await?,
            sale: crowd_sale(&client, sizes.stock).await?,
            newest_events: latest_event(&client).await? - LIMIT,
            last_blocks: blocked(sizes.blocks - LIMIT),
            client,
            big,
            invitation,
            recipients,
            template,
            oldest_entries,
        })
    }

    pub async fn fresh(&self) -> Result<Fresh> {
        let (client, user) = (&self.client, long_user(rand::random()));
        let order = NewOrder::by(chinese_user(rand::random()).parse().unwrap(), self.sale.token);
        let checkout = json!({"user": SHOPPER, "merchant": "shop", "amount": 1, "reference": user});
        let sale: Value = post(client, "sales", json!({"stock": 10})).await?;
        let (id, token) = (field(&sale, "id")?, field(&sale, "token")?);
        let sold = NewOrder::by(SHOPPER.parse().unwrap(), token);
        let sold_order = client.place_order(id, &sold, None).await?.value.id;
        client.confirm_order(sold_order).await?;
        let (_, to_confirm) = self.hold_a_coupon().await?;
        let (coupon, to_cancel) = self.hold_a_coupon().await?;
        let terms = json!({"total": 1, "count": 1, "payment_id": user, "reference": user});
        let paid = send(client, terms).await?;
        let share = client.claim(paid.id, &paid.claim_by(user.parse().unwrap())).await?.value;
        Ok(Fresh {
            payout: share.id,
            user,
            envelope: send(client, json!({"total": 100, "count": 10})).await?.id,
            sale: id,
            order: client.place_order(self.sale.id, &order, None).await?.value.id,
            redemption: post::<Redemption>(client, "redemptions", checkout).await?.id,
            sold_order,
            holds: [to_confirm, to_cancel],
            coupon,
        })
    }

    /// One of the shopper's coupons, and a new redemption that holds it.
    async fn hold_a_coupon(&self) -> Result<(String, Id)> {
        let checkout = json!({"user": SHOPPER, "merchant": "shop", "amount": 1, "hold_secs": 600});
        let hold: Value = post(&self.client, "redemptions", checkout).await?;
        Ok((field(&hold["coupons"][0], "id")?, field(&hold, "id")?))
    }
}

/// Percent-encodes a segment of a path, or a value in a query.
pub fn encode(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}

/// A 64-byte user id. The ids are scattered, as real ones are.
fn long_user(n: u64) -> String {
    blake3::hash(&n.to_le_bytes()).to_hex().to_string()
}

fn chinese_user(n: u64) -> String {
    format!("用户{n}")
}

/// Envelopes with this many shares in all, which one user may win.
async fn send_for_one(
    client: &Client,
    shares: u64,
    template: Option<Id>,
) -> Result<Vec<EnvelopeView>> {
    let terms = json!({
        "total": 100 * LIMIT, "count": LIMIT, "split": "equal", "parts": 1,
        "attempts": LIMIT, "max_wins": LIMIT, "coupon_template": template,
    });
    let sends = stream::iter(0..shares / LIMIT).map(|_| send(client, terms.clone()));
    sends.buffer_unordered(256).try_collect().await
}

async fn win_all(client: &Client, envelopes: &[EnvelopeView], user: &str) -> Result<()> {
    let user: UserId = user.parse().unwrap();
    at_once(envelopes.len() as u64 * LIMIT, async |n| {
        let envelope = &envelopes[(n / LIMIT) as usize];
        let claim = Claim { attempt: (n % LIMIT) as u32 + 1, ..envelope.claim_by(user) };
        client.claim(envelope.id, &claim).await.map(drop)
    })
    .await
}

async fn crowd_envelope(
    client: &Client,
    count: u64,
    user: fn(u64) -> String,
) -> Result<NearlyFull> {
    eprintln!("Building an envelope of {count} shares");
    let envelope = send(client, json!({"total": 100 * count, "count": count})).await?;
    let taken = count - SPARE;
    at_once(taken, async |n| {
        client.claim(envelope.id, &envelope.claim_by(user(n).parse().unwrap())).await.map(drop)
    })
    .await?;
    Ok(NearlyFull { id: envelope.id, token: envelope.token, taken, user: user(taken / 2) })
}

async fn crowd_sale(client: &Client, stock: u64) -> Result<NearlyFull> {
    eprintln!("Building a sale of {stock}");
    let sale = post(client, "sales", json!({"stock": stock, "hold_secs": 3_600})).await?;
    let (id, token, taken) = (field(&sale, "id")?, field(&sale, "token")?, stock - SPARE);
    at_once(taken, async |n| {
        let order = NewOrder::by(chinese_user(n).parse().unwrap(), token);
        client.place_order(id, &order, None).await.map(drop)
    })
    .await?;
    Ok(NearlyFull { id, token, taken, user: chinese_user(taken / 2) })
}

async fn at_once(count: u64, call: impl AsyncFn(u64) -> Result<(), client::Error>) -> Result<()> {
    let calls = stream::iter(0..count).map(|n| call(n));
    Ok(calls.buffer_unordered(IN_FLIGHT).try_collect().await?)
}

async fn latest_event(client: &Client) -> Result<u64> {
    let status: WebhookStatus = client.get("/v1/admin/webhook").await?;
    Ok(status.cursor.parse::<u64>()? + status.lag_events)
}

async fn send(client: &Client, mut terms: Value) -> Result<EnvelopeView> {
    terms["sender"] = SENDER.into();
    post(client, "envelopes", terms).await
}

async fn post<T: DeserializeOwned>(client: &Client, path: &str, body: Value) -> Result<T> {
    let answer = client.post(&format!("/v1/{path}"), &body, None).await;
    Ok(answer.with_context(|| format!("POST /v1/{path}"))?.value)
}

fn field<T: DeserializeOwned>(object: &Value, name: &str) -> Result<T> {
    Ok(serde_json::from_str(&object[name].to_string())?)
}
