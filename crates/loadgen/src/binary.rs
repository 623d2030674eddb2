//! Turns the load's operations into hongbao's frames, and hongbao's replies into answers.

use anyhow::{Result, bail};
use bytes::BytesMut;
use hongbao_client::{Error, Outgoing, wire};
use hongbao_protocol::{
    coupon, envelope,
    frame::{self, kind},
    sale, wallet,
};
use hongbao_types::{
    Amount, Checkout, Claim, Id, NewEnvelope, NewSale, Purchase, Reply, Token, Transfer,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use crate::{
    op::{Answer, Item, Offer, Op, PREFIX, PRICE},
    system::Protocol,
};

#[derive(Default)]
pub struct Binary {
    /// The orders' idempotency keys are cut from this buffer, which saves an allocation for each.
    order_keys: BytesMut,
}

impl Protocol for Binary {
    fn encode(&mut self, out: &mut BytesMut, slot: u32, op: &Op) -> Result<()> {
        let (key, call) = match *op {
            Op::Claim { item, user } => {
                let claim = Claim::by(user.name(), item.token);
                frame::put_claim(out, slot, kind::CLAIM, item.hongbao_id()?, &claim);
                return Ok(());
            }
            Op::Order { key, item, user } => {
                self.order_keys.extend_from_slice(itoa::Buffer::new().format(key).as_bytes());
                let (key_len, key) = (self.order_keys.len(), self.order_keys.split().freeze());
                let purchase = Purchase::joined(item.token, user.name(), 1, key, key_len)?;
                frame::put_order(out, slot, item.hongbao_id()?, &purchase);
                return Ok(());
            }
            Op::Send { key, offer, .. } if offer.hold_secs.is_some() => {
                let (stock, hold_secs) = (offer.shares.try_into()?, offer.hold_secs);
                let body = NewSale { stock, hold_secs, ..NewSale::default() };
                (key, Outgoing::to(&sale::routes::CreateSale).body(&body))
            }
            Op::Send { key, sender, offer } => {
                let Offer { shares, parts, win_rate, coupon_template, .. } = offer;
                let plain = NewEnvelope::new(sender.name(), Amount::of(offer.total()), shares);
                let coupon_template = coupon_template.and_then(Id::from_bits);
                let body = NewEnvelope { parts, win_rate, coupon_template, ..plain };
                (key, Outgoing::to(&envelope::routes::Send).body(&body))
            }
            Op::Template { key } => {
                let body = json!({"valid_secs": 86_400});
                (key, Outgoing::to(&coupon::routes::CreateCouponTemplate).body(&body))
            }
            Op::Redeem { key, user, merchant } => {
                let (user, merchant, amount) = (user.name(), merchant.name(), Amount::of(PRICE));
                let body = Checkout {
                    user,
                    merchant,
                    amount,
                    coupons: None,
                    reference: None,
                    hold_secs: None,
                };
                (key, Outgoing::to(&coupon::routes::Redeem).body(&body))
            }
            Op::Deposit { key, sender, amount } => {
                let body = Transfer { amount: Amount::of(amount), reference: None };
                (key, Outgoing::to(&wallet::routes::Deposit).path_value(sender.name()).body(&body))
            }
        };
        let call = call.key(Some(&format!("{PREFIX}{key:016x}")));
        Ok(frame::put_call(out, slot, &call.as_call())?)
    }

    fn decode(&mut self, input: &mut BytesMut) -> Result<Option<(u32, Answer)>> {
        let Some((slot, reply)) = wire::take_reply(input)? else { return Ok(None) };
        let answer = match Error::check(reply) {
            Ok(Reply::Share { share, replayed }) => Answer::share(&share, replayed),
            Ok(Reply::Hold { hold, replayed }) => {
                Answer::Share { position: hold.id.number, amount: hold.quantity.into(), replayed }
            }
            Ok(Reply::Document(document)) => read_document(&document.body)?,
            Ok(reply) => bail!("unexpected reply: {reply:?}"),
            Err(error) => error.into(),
        };
        Ok(Some((slot, answer)))
    }
}

fn read_document(body: &[u8]) -> Result<Answer> {
    /// The fields that tell an envelope or a sale, a redemption, and anything else apart.
    #[derive(Deserialize)]
    struct Created {
        id: Id,
        token: Option<Token>,
        covered: Option<u64>,
        #[serde(default)]
        coupons: Vec<IgnoredAny>,
    }

    let created: Created = serde_json::from_slice(body)?;
    let (id, coupons) = (created.id.bits(), created.coupons.len() as u64);
    Ok(match (created.token, created.covered) {
        (Some(token), _) => Answer::Sent(Item { id, token }),
        (_, Some(covered)) => Answer::Redeemed { id, covered, coupons },
        _ => Answer::Created(id),
    })
}
