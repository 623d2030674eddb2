//! What has happened to one user: their entries, their orders, and the shares that are not posted yet.

use std::sync::Arc;

use futures_util::future::join_all;
use hongbao_client::Outgoing;
use hongbao_mysql::replica::Reader;
use hongbao_protocol::sale::routes;
use hongbao_rules::{format::Event, ledger::events_of};
use hongbao_types::{
    Amount, Code, EntryFilter, EntryKind, EntryView, List, OrderView, Paging, Payout, Refusal,
    Share, ShareView, Span, UserId, filtered_cursor,
};

use super::Handles;

pub async fn entries(
    daemon: &Handles,
    user: UserId,
    filter: EntryFilter,
    paging: Paging<u64>,
) -> Result<List<EntryView>, Refusal> {
    let is_all_time = filter.span == Span::default();
    let read = |ledger: Reader| async move {
        let events = match is_all_time {
            true => 0..u64::MAX,
            false => ledger.events_of(filter.span, None).await?,
        };
        let found = ledger.entries(&user, filter, events, paging).await?;
        let List { items, next } =
            List::cut(found, paging.limit, |(event, _)| filtered_cursor(event, &filter));
        let sources = Vec::from_iter(items.iter().map(|(_, entry)| entry.source));
        let envelopes = ledger.envelopes(sources).await?;
        let payouts = items.iter().filter(|(_, entry)| entry.is_payout());
        let payouts: Vec<_> = payouts.map(|(event, entry)| (entry.id(), *event)).collect();
        let mut progress = ledger.payout_progress(&payouts).await?.into_iter();
        let views = items.iter().map(|(_, entry)| EntryView {
            payout: entry.is_payout().then(|| progress.next()).flatten().map(|(payout, _)| payout),
            ..entry.view(&envelopes)
        });
        let list = List { items: views.collect(), next };
        if is_all_time {
            return Ok(Ok(list));
        }
        Ok(ledger.purged().await?.check_history(filter.span).map(|()| list))
    };
    daemon.list(read).await?
}

/// The ledger says which orders there are, and their sales say what has become of them.
pub async fn orders(
    daemon: &Arc<Handles>,
    user: UserId,
    paging: Paging<u64>,
) -> Result<List<OrderView>, Refusal> {
    let found = daemon.list(|ledger| async move { ledger.orders(&user, paging).await }).await?;
    let List { items, next } = List::cut(found, paging.limit, |(event, _)| event.to_string());
    let calls = items.into_iter().map(|(_, id)| {
        daemon.call(Outgoing::to(&routes::Order).path_value(id.sale).path_value(id))
    });
    let mut orders = join_all(Vec::from_iter(calls)).await;
    // The sale of such an order has been purged.
    orders.retain(|order| !matches!(order, Err(refusal) if refusal.code == Code::NotFound));
    Ok(List { items: orders.into_iter().collect::<Result<_, _>>()?, next })
}

/// It needs no ledger, so it also answers while that is down and nothing is posted.
pub async fn pending_shares(daemon: &Handles, user: UserId) -> Result<List<ShareView>, Refusal> {
    let mut items = Vec::new();
    for set in daemon.sets.all().iter() {
        let read = |set: Reader| async move { set.unsettled_pages_naming(&user).await };
        let pages = daemon.list_from(&set.replicas, read).await?;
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
