//! The calls for envelopes and campaigns.

use hongbao_mysql::{wallet, webhook};
use hongbao_protocol::{
    answer::Shape,
    envelope::{Request, routes},
};
use hongbao_rules::{
    engine::{Command, LogRequest},
    ledger::{Action, LedgerRequest},
    workflows::{Logs, amend, campaign},
};
use hongbao_types::{
    Amount, Code, Ending, EnvelopeView, Id, Kind, List, NewEnvelope, Paging, Payout, Refusal,
    ShareId, ShareView, Text, UserId, foreign_cursor,
};

use super::{Handles, Plan, Routed};
use crate::bus::Work;

pub fn plan(request: Request, key_name: &str) -> Result<Plan, Refusal> {
    Ok(match request {
        Request::Claim { id, claim } => {
            let shape = Shape::Claim(claim.user);
            Plan::log(LogRequest::claim(id, claim), shape)
        }
        Request::Peek { id, claim } => {
            let shape = Shape::Peek(claim.user);
            Plan::log(LogRequest::peek(id, claim), shape)
        }
        Request::ClaimMany { claims } => {
            let users = claims.iter().map(|claim| Some(claim.as_ref().ok()?.1.user)).collect();
            let work = |(id, claim)| Work::Log(LogRequest::claim(id, claim));
            let work = claims.into_iter().map(|claim| claim.map(work)).collect();
            Plan::new(work, Shape::Batch(users))
        }
        Request::Send { envelope, key } => Plan::ledger(key, Action::Send(envelope)),
        Request::Envelope { id } => {
            Plan::task_at(Some(id), async move |daemon| show(&daemon, id).await)
        }
        Request::Cancel { id } => {
            Plan::task_at(Some(id), async move |daemon| cancel(&daemon, id).await)
        }
        Request::Amend { id, changes, key } => {
            let key_name = key_name.into();
            Plan::relay_at(id, async move |daemon| {
                let action = amend::prepare(&*daemon.bus, id, *changes, key_name).await?;
                let reply = daemon.bus.ask_ledger(LedgerRequest { key: Some(key), action }).await;
                Ok(amend::conclude(&daemon.postings, reply).await)
            })
        }
        Request::Amendments { id, list } => Plan::amendments(id, &list)?,
        Request::Shares { id, list } => {
            let paging = list.paging()?;
            let plan =
                Plan::task_at(Some(id), async move |daemon| shares(&daemon, id, paging).await);
            Plan { items_from_memory: Some(paging.limit), ..plan }
        }
        Request::SharesOf { id, user } => {
            Plan::task_at(Some(id), async move |daemon| shares_of(&daemon, id, user).await)
        }
    })
}

/// Callers refund a payment after `invalid_request`, so a send or a top-up that cannot be read must
/// first hear `payment_used` if that is true. The ledger is asked with a dry run that can never succeed.
pub(super) fn check_payment(payment_id: Text, refusal: Refusal) -> Plan<Routed> {
    let impossible = NewEnvelope::new("-".parse().expect("it is a user"), Amount::ZERO, 0);
    let action = Action::Send(Box::new(NewEnvelope { payment_id: Some(payment_id), ..impossible }));
    let work = Work::Ledger(Box::new(LedgerRequest { key: None, action }));
    Plan::new(vec![Ok((&routes::Send, work))], Shape::InvalidSend(refusal))
}

pub(super) async fn show(daemon: &Handles, id: Id) -> Result<EnvelopeView, Refusal> {
    let parts = campaign::status(&*daemon.bus, id).await?;
    let token = daemon.bus.access.load().keys.token(id);
    Ok(EnvelopeView::of_parts(id, token, &parts, daemon.bus.clock.now().at))
}

async fn cancel(daemon: &Handles, id: Id) -> Result<EnvelopeView, Refusal> {
    let is_campaign = id.kind() == Kind::Campaign;
    if is_campaign {
        // A campaign that has sold out ends as finished, not as cancelled.
        campaign::advance(&*daemon.bus, id, None).await?;
    }
    daemon.bus.ask(id.log(0), Command::Close(Ending::Cancelled)).await?;
    let rest = async {
        if is_campaign {
            campaign::advance(&*daemon.bus, id, None).await?;
        }
        show(daemon, id).await
    };
    // The cancel has had its effect, so it is too late for `busy`.
    rest.await.map_err(|_| Code::Unknown.into())
}

/// Lists shares by part, and within a part by position.
async fn shares(
    daemon: &Handles,
    id: Id,
    Paging { limit, cursor }: Paging<ShareId>,
) -> Result<List<ShareView>, Refusal> {
    let ShareId { log: first, position } =
        cursor.unwrap_or(ShareId { log: id.log(0), position: 0 });
    if first.id() != id {
        return Err(foreign_cursor());
    }
    let mut items = Vec::new();
    for log in id.logs().filter(|log| *log >= first) {
        let after = if log == first { position } else { 0 };
        let command = Command::Shares { after, limit: limit + 1 - items.len() };
        items.extend(daemon.bus.ask(log, command).await?.into_shares());
        if items.len() > limit {
            break;
        }
    }
    Ok(List::cut(items, limit, |share| share.id.to_string()))
}

/// A user's shares, each with its payout: pending, posted, or delivered to the webhook.
async fn shares_of(daemon: &Handles, id: Id, user: UserId) -> Result<List<ShareView>, Refusal> {
    let mut items = daemon.bus.ask(id.log_of(&user), Command::SharesOf(user)).await?.into_shares();
    if !items.is_empty() {
        let posted =
            daemon.read(wallet::claim_events(&daemon.ledger, id, &user, items.len())).await?;
        let webhook = daemon.read(webhook::state(&daemon.ledger)).await?;
        for share in &mut items {
            let payout = match posted.get(&share.attempt) {
                None => Payout::Pending,
                Some(&event) if event > webhook.delivered => Payout::Posted,
                Some(_) => Payout::Delivered,
            };
            share.payout = Some(payout);
            share.last_error = webhook.last_error.clone().filter(|_| payout == Payout::Posted);
        }
    }
    Ok(List { items, next: None })
}
