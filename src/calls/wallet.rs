//! The calls for wallets, the feed and the statement.

use futures_util::future::join_all;
use hongbao_mysql::{Failure, feed, ledger, schema::Meta, statement, wallet};
use hongbao_protocol::wallet::Request;
use hongbao_rules::{format::Event, ledger::Action};
use hongbao_types::{EventView, List, Paging, Refusal, Statement, Time, filtered_cursor};

use super::{Handles, Plan};

/// Closing a period rejects any commit that was decided within it and is still on its way. So it
/// waits this long, which covers an ordinary commit and the error in any daemon's clock.
const CLOSE_AFTER_MS: i64 = 1_000;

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
        Request::Entries { user, kind, list } => {
            let (paging, kind) = list.filtered_paging(kind)?;
            Plan::task(async move |daemon| {
                let found =
                    daemon.read(wallet::entries(&daemon.ledger, &user, kind, paging)).await?;
                let List { items, next } =
                    List::cut(found, paging.limit, |(event, _)| filtered_cursor(event, &kind));
                Ok(List { items: items.iter().map(|(_, entry)| entry.view()).collect(), next })
            })
        }
        Request::Events { list } => {
            let paging = list.paging()?;
            Plan::task(async move |daemon| feed(&daemon, paging).await)
        }
        Request::Statement { from, to } => {
            Plan::task(async move |daemon| sum_period(&daemon, from, to).await)
        }
        Request::Currency {} => Plan::task(async |daemon| Ok(daemon.currency.clone())),
    })
}

/// How many events the feed has after a cursor.
pub(super) async fn events_after(daemon: &Handles, cursor: u64) -> Result<u64, Refusal> {
    let latest = daemon.read(feed::latest(&daemon.ledger)).await?;
    latest.checked_sub(cursor).ok_or(Refusal::invalid("cursor: beyond the end of the feed"))
}

async fn feed(daemon: &Handles, paging: Paging<u64>) -> Result<List<EventView>, Refusal> {
    let (after, mut items) = (paging.cursor.unwrap_or(0), Vec::new());
    if events_after(daemon, after).await? > 0 {
        let events = daemon.read(feed::after(&daemon.ledger, after, paging.limit)).await?;
        items.extend(events.iter().map(Event::view));
    }
    Ok(List { next: Some((after + items.len() as u64).to_string()), items })
}

async fn sum_period(
    daemon: &Handles,
    from: Option<Time>,
    to: Option<Time>,
) -> Result<Statement, Refusal> {
    let now = daemon.bus.clock.now().at;
    let (from, to) = (from.unwrap_or_default(), to.unwrap_or(now));
    Refusal::unless(from <= to, "from: must not be later than `to`")?;
    // The sums are read last, so that they include all that was found to be settled.
    let is_over = to.0 + CLOSE_AFTER_MS <= now.0;
    let complete = is_over && daemon.read(close_period(daemon, to)).await == Ok(true);
    let [start, end] = daemon.read(statement::before(&daemon.ledger, [from, to])).await?;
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
