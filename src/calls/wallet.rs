//! The calls for wallets, the feed and the statement.

use std::{num::NonZeroU64, str::FromStr};

use futures_util::future::join_all;
use hongbao_mysql::{Failure, feed, ledger, replica::Reader, schema::Meta, statement, wallet};
use hongbao_protocol::wallet::Request;
use hongbao_rules::{
    format::{Block, Event},
    ledger::Action,
};
use hongbao_types::{
    EntryFilter, EntryView, EventView, List, MoneyKind, Paging, PayoutState, Refusal, Span,
    Statement, Time, filtered_cursor,
};

use super::{Handles, Plan, history, payout};

/// Closing a period rejects any commit that was decided within it and is still on its way. So it
/// waits this long, which covers an ordinary commit and the error in any daemon's clock.
const CLOSE_AFTER_MS: i64 = 1_000;

/// Bounds the blocks that one call searches. Its list may then be short, and goes on from its cursor.
const READS_MAX: usize = 16;

pub fn plan(request: Request) -> Result<Plan, Refusal> {
    Ok(match request {
        Request::Deposit { user, transfer, key } => {
            Plan::ledger(Some(key), Action::Deposit(user, transfer.checked()?))
        }
        Request::Withdraw { user, transfer, key } => {
            Plan::ledger(Some(key), Action::Withdraw(user, transfer.checked()?))
        }
        Request::Wallet { user } => {
            Plan::task(async move |daemon| daemon.read(wallet::wallet(&daemon.ledger, &user)).await)
        }
        Request::Entries { user, kind, from, to, list } => {
            let filter = EntryFilter { kind, money: None, span: Span { from, to }.checked()? };
            let (paging, filter) = list.filtered_paging(filter)?;
            Plan::task(async move |daemon| history::entries(&daemon, user, filter, paging).await)
        }
        Request::Summary { user, from, to } => {
            let span = Span { from, to }.checked()?;
            Plan::task(async move |daemon| {
                daemon.list(|ledger| async move { ledger.summary(&user, span).await }).await?
            })
        }
        Request::PendingShares { user } => {
            Plan::task(async move |daemon| history::pending_shares(&daemon, user).await)
        }
        Request::AllEntries { from, to, money, list } => {
            let filter = EntryFilter { kind: None, money, span: Span { from, to }.checked()? };
            let (paging, filter) = list.filtered_paging(filter)?;
            Plan::task(async move |daemon| {
                daemon.list(|ledger| export(ledger, filter, paging)).await?
            })
        }
        Request::ReportPayouts { reports } => {
            reports.check()?;
            Plan::task(async move |daemon| payout::report(&daemon, reports.items).await)
        }
        Request::FailedPayouts { state, list } => {
            Refusal::unless(
                state != Some(PayoutState::Paid),
                "state: only `failed` ones are listed",
            )?;
            let paging = list.paging()?;
            Plan::task(async move |daemon| payout::failed(&daemon, paging).await)
        }
        Request::Events { list } => {
            let paging = list.paging()?;
            Plan::task(async move |daemon| feed(&daemon, paging).await)
        }
        Request::Statement { from, to, money } => {
            Plan::task(async move |daemon| sum_period(&daemon, from, to, money).await)
        }
        Request::Currency {} => Plan::task(async |daemon| Ok(daemon.currency.clone())),
    })
}

/// How many events the feed has after a cursor.
pub(super) async fn events_after(daemon: &Handles, cursor: u64) -> Result<u64, Refusal> {
    daemon.purged().await?.check_cursor(cursor)?;
    let latest = daemon.read(feed::latest(&daemon.ledger)).await?;
    latest.checked_sub(cursor).ok_or(Refusal::invalid("cursor: beyond the end of the feed"))
}

async fn feed(daemon: &Handles, paging: Paging<u64>) -> Result<List<EventView>, Refusal> {
    let (after, mut items) = (paging.cursor.unwrap_or(0), Vec::new());
    if events_after(daemon, after).await? > 0 {
        let events = daemon.read(feed::after(&daemon.ledger, after, paging.limit)).await?;
        items = daemon.read(feed::views(&daemon.ledger, &events)).await?;
    }
    Ok(List { next: Some((after + items.len() as u64).to_string()), items })
}

/// The numbers in the feed that a list of entries has yet to read: from the first, up to the second.
#[derive(Clone, Copy)]
struct Unread(u64, u64);

impl FromStr for Unread {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (next, end) = text.split_once('-').ok_or(())?;
        Ok(Self(next.parse::<NonZeroU64>().map_err(drop)?.get(), end.parse().map_err(drop)?))
    }
}

/// A purge under way may fail the read, so its refusal comes first.
async fn export(
    ledger: Reader,
    filter: EntryFilter,
    paging: Paging<Unread>,
) -> Result<Result<List<EntryView>, Refusal>, Failure> {
    let found = all_entries(&ledger, filter, paging).await;
    match ledger.purged().await?.check_whole(filter.span) {
        Ok(()) => found.map(Ok),
        Err(refusal) => Ok(Err(refusal)),
    }
}

/// The list ends with what had been posted when it began.
async fn all_entries(
    ledger: &Reader,
    filter: EntryFilter,
    paging: Paging<Unread>,
) -> Result<List<EntryView>, Failure> {
    let mut items = Vec::new();
    let mut unread = match paging.cursor {
        Some(Unread(next, end)) => next..end,
        None => ledger.events_of(filter.span, filter.money).await?,
    };
    for _ in 0..READS_MAX {
        if unread.is_empty() || items.len() == paging.limit {
            break;
        }
        let count = (unread.end - unread.start).min(Block::EVENTS_MAX as u64) as usize;
        let events = ledger.events_after(unread.start - 1, count).await?;
        let envelopes = ledger.envelopes(events.iter().map(Event::source).collect()).await?;
        unread.end = if events.is_empty() { unread.start } else { unread.end };
        for event in events {
            if items.len() == paging.limit {
                break;
            }
            let entry = event
                .entry()
                .filter(|it| filter.span.contains(it.at))
                .map(|it| it.view(&envelopes));
            items.extend(entry.filter(|it| filter.money.is_none_or(|money| money == it.money)));
            unread.start += 1;
        }
        // Another read would be mostly wasted.
        if items.len() > paging.limit / 2 {
            break;
        }
    }
    let next = format!("{}-{}", unread.start, unread.end);
    Ok(List { items, next: (!unread.is_empty()).then(|| filtered_cursor(next, &filter)) })
}

async fn sum_period(
    daemon: &Handles,
    from: Option<Time>,
    to: Option<Time>,
    money: Option<MoneyKind>,
) -> Result<Statement, Refusal> {
    let now = daemon.bus.clock.now().at;
    let (from, to) = (from.unwrap_or_default(), to.unwrap_or(now));
    Refusal::unless(from <= to, "from: must not be later than `to`")?;
    // The sums are read last, so that they include all that was found to be settled.
    let is_over = to.0 + CLOSE_AFTER_MS <= now.0;
    let complete = is_over && daemon.read(close_period(daemon, to)).await == Ok(true);
    let [start, end] = daemon.read(statement::before(&daemon.ledger, [from, to], money)).await?;
    daemon.purged().await?.check_ends(Span { from: Some(from), to: Some(to) })?;
    Ok(Statement::between((from, start), (to, end), complete))
}

/// Returns `true` once nothing more can be posted with a time before `to`.
async fn close_period(daemon: &Handles, to: Time) -> Result<bool, Failure> {
    let sets = daemon.sets.all();
    let closed = join_all(sets.iter().map(|set| statement::close_period(&set.database, to))).await;
    if closed.into_iter().collect::<Result<Vec<_>, _>>()?.contains(&false) {
        return Ok(false);
    }
    ledger::await_writers(&daemon.ledger).await?;
    // A SET that is not yet in this daemon's settings may hold unsettled claims too.
    Ok(Meta::read(&daemon.ledger).await?.sets() <= sets.len())
}
