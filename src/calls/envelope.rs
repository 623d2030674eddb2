//! The calls for envelopes and campaigns.

use hongbao_mysql::{payout, wallet};
use hongbao_protocol::{
    answer::Shape,
    envelope::{Claims, Request, routes},
};
use hongbao_rules::ledger::Boundary;
use hongbao_rules::{
    engine::{Command, LogRequest},
    ledger::{Action, LedgerRequest},
    workflows::{Logs, amend, campaign},
};
use hongbao_types::{
    Amount, Claim, Code, Ending, EnvelopeView, Id, Kind, List, NewEnvelope, Paging, Payout,
    Refusal, ShareId, ShareView, Text, UserId, foreign_cursor,
};

use super::{Handles, Plan, Routed, search};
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
        Request::ClaimMany { claims } => batch(claims, LogRequest::claim, Shape::Batch),
        Request::PeekMany { peeks } => batch(peeks, LogRequest::peek, Shape::PeekBatch),
        Request::FindEnvelopes { filter, list } => {
            let (paging, filter) = list.filtered_paging(filter)?;
            filter.check()?;
            Plan::task(async move |daemon| search::find(&daemon, filter, paging).await)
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

fn batch(
    claims: Claims,
    request: fn(Id, Claim) -> LogRequest,
    shape: fn(Vec<Option<UserId>>) -> Shape,
) -> Plan {
    let users = claims.iter().map(|claim| Some(claim.as_ref().ok()?.1.user)).collect();
    let work =
        claims.into_iter().map(|claim| claim.map(|(id, claim)| Work::Log(request(id, claim))));
    Plan::new(work.collect(), shape(users))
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

/// A user's shares, each with its payout.
async fn shares_of(daemon: &Handles, id: Id, user: UserId) -> Result<List<ShareView>, Refusal> {
    let mut items = daemon.bus.ask(id.log_of(&user), Command::SharesOf(user)).await?.into_shares();
    if !items.is_empty() {
        let posted =
            daemon.read(wallet::claim_events(&daemon.ledger, id, &user, items.len())).await?;
        // A purged envelope may still be in memory, and its shares would look pending.
        if posted.len() < items.len() && daemon.purged().await?.has_purged(id) {
            return Err(Boundary::refusal());
        }
        let entries =
            items.iter().filter_map(|it| Some((it.id.to_string(), *posted.get(&it.attempt)?)));
        let entries: Vec<_> = entries.collect();
        let mut progress =
            daemon.read(payout::progress(&daemon.ledger, &entries)).await?.into_iter();
        for share in &mut items {
            let progress = posted.get(&share.attempt).and_then(|_| progress.next());
            let (payout, last_error) = progress.unwrap_or((Payout::Pending, None));
            (share.payout, share.last_error) = (Some(payout), last_error);
        }
    }
    Ok(List { items, next: None })
}
