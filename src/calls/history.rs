//! What has happened to one user: their entries, their orders, and the shares that are not posted yet.

use std::sync::Arc;

use futures_util::future::try_join_all;
use hongbao_client::Outgoing;
use hongbao_mysql::{outbox, payout, search, statement, wallet};
use hongbao_protocol::sale::routes;
use hongbao_rules::{format::Event, ledger::events_of};
use hongbao_types::{
    Amount, EntryFilter, EntryKind, EntryView, List, OrderView, Paging, Payout, Refusal, Share,
    ShareView, Span, UserId, filtered_cursor,
};

use super::Handles;

pub async fn entries(
    daemon: &Handles,
    user: UserId,
    filter: EntryFilter,
    paging: Paging<u64>,
) -> Result<List<EntryView>, Refusal> {
    let ledger = &daemon.ledger;
    let read = async {
        let events = match filter.span == Span::default() {
            true => 0..u64::MAX,
            false => statement::events_of(ledger, filter.span, None).await?,
        };
        let found = wallet::entries(ledger, &user, filter, events, paging).await?;
        let List { items, next } =
            List::cut(found, paging.limit, |(event, _)| filtered_cursor(event, &filter));
        let sources = Vec::from_iter(items.iter().map(|(_, entry)| entry.source));
        let envelopes = search::envelopes(ledger, sources.into_iter()).await?;
        let payouts = items.iter().filter(|(_, entry)| entry.is_payout());
        let payouts: Vec<_> = payouts.map(|(event, entry)| (entry.id(), *event)).collect();
        let mut progress = payout::progress(ledger, &payouts).await?.into_iter();
        let views = items.iter().map(|(_, entry)| EntryView {
            payout: entry.is_payout().then(|| progress.next()).flatten().map(|(payout, _)| payout),
            ..entry.view(&envelopes)
        });
        Ok(List { items: views.collect(), next })
    };
    daemon.read(read).await
}

/// The ledger says which orders there are, and their sales say what has become of them.
pub async fn orders(
    daemon: &Arc<Handles>,
    user: UserId,
    paging: Paging<u64>,
) -> Result<List<OrderView>, Refusal> {
    let found = daemon.read(wallet::orders(&daemon.ledger, &user, paging)).await?;
    let List { items, next } = List::cut(found, paging.limit, |(event, _)| event.to_string());
    let calls = items.into_iter().map(|(_, id)| {
        daemon.call(Outgoing::to(&routes::Order).path_value(id.sale).path_value(id))
    });
    Ok(List { items: try_join_all(Vec::from_iter(calls)).await?, next })
}

/// It needs no ledger, so it also answers while that is down and nothing is posted.
pub async fn pending_shares(daemon: &Handles, user: UserId) -> Result<List<ShareView>, Refusal> {
    let mut items = Vec::new();
    for set in daemon.sets.all().iter() {
        let pages = daemon.read(outbox::pages_naming(&set.database, &user)).await?;
        let keys = &daemon.bus.access.load_full().keys;
        let events =
            pages.iter().flat_map(|page| events_of(page.log, keys.open(page).unwrap_or_default()));
        items.extend(events.filter_map(|event| pending_share(event, user)));
    }
    items.sort_by_key(|share| std::cmp::Reverse(share.claimed_at));
    Ok(List { items, next: None })
}

fn pending_share(event: Event, user: UserId) -> Option<ShareView> {
    let entry =
        event.entry().filter(|entry| (entry.kind, entry.user) == (EntryKind::Claim, user))?;
    let share = Share {
        id: entry.share_id(),
        amount: Amount::of(entry.amount),
        claimed_at: entry.at,
        attempt: entry.attempt,
        is_coupon: entry.coupon.is_some(),
    };
    Some(ShareView { payout: Some(Payout::Pending), ..share.view(user) })
}
