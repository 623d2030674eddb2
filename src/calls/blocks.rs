//! Blocks users, and cancels the orders that they hold.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use hongbao_client::Outgoing;
use hongbao_mysql::{admin, search};
use hongbao_protocol::admin::{Holders, routes};
use hongbao_rules::{
    engine::{Command, SaleCommand},
    workflows::Logs,
};
use hongbao_types::{
    BlockView, Blocked, Code, Controls, Id, NewBlocks, Refusal, Released, Reply, UserId,
};

use super::Handles;

/// By then every daemon knows of a block, so none lets a new order through.
const BLOCK_SPREAD: Duration = Duration::from_secs(1);
const SALES_AT_ONCE: usize = 32;

/// Blocks or unblocks the users, who must be distinct.
pub async fn set(
    daemon: &Handles,
    users: &[UserId],
    is_blocked: bool,
) -> Result<Vec<BlockView>, Refusal> {
    let known = daemon.bus.controls.load_full();
    let new = users.iter().filter(|user| is_blocked && !known.blocked.contains(user)).count();
    if new > Controls::BLOCKED_MAX.saturating_sub(known.blocked.len()) {
        return Err(Code::LimitReached.because("at most 100,000 users can be blocked"));
    }
    let since = is_blocked.then(|| daemon.bus.clock.now().at);
    daemon.change(admin::block(&daemon.ledger, users, since)).await?;
    for user in users {
        tracing::info!(%user, is_blocked, "an operator blocked or unblocked a user");
    }
    Ok(admin::blocks_of(&daemon.ledger, users).await.map_err(|_| Code::Unknown)?)
}

pub async fn block_many(daemon: &Arc<Handles>, blocks: NewBlocks) -> Result<Blocked, Refusal> {
    let NewBlocks { mut users, release_holds } = blocks;
    users.sort_unstable();
    users.dedup();
    let items = set(daemon, &users, true).await?;
    let mut blocked = Blocked { items, released: 0, frozen_sales: Vec::new() };
    if release_holds != Some(true) {
        return Ok(blocked);
    }

    tokio::time::sleep(BLOCK_SPREAD).await;
    let (mut sales, holders) = (Vec::new(), &Holders { users });
    for set in daemon.sets.all().iter() {
        sales.extend(
            search::sales_with_holds(&set.database, set.number).await.map_err(|_| Code::Unknown)?,
        );
    }
    let releases = stream::iter(sales).map(async |sale| {
        let call = Outgoing::to(&routes::ReleaseHolds).path_value(sale).body(holders);
        (sale, daemon.call(call).await.map_err(|refusal| refusal.code))
    });
    // The users are blocked by now, so it is too late for `busy`.
    let mut result = Ok(());
    for (sale, released) in releases.buffered(SALES_AT_ONCE).collect::<Vec<_>>().await {
        match released {
            Ok(Released { released }) => blocked.released += released,
            Err(Code::Frozen) => blocked.frozen_sales.push(sale),
            Err(_) => result = Err(Code::Unknown.into()),
        }
    }
    result.map(|()| blocked)
}

pub async fn release_holds(
    daemon: &Handles,
    sale: Id,
    users: Arc<[UserId]>,
) -> Result<Released, Refusal> {
    let mut released = 0;
    loop {
        let command = Command::Sale(SaleCommand::ReleaseHolds(users.clone()));
        match daemon.bus.ask(sale.log(0), command).await {
            Ok(Reply::Released { holds, has_more }) => {
                released += u64::from(holds);
                if !has_more {
                    return Ok(Released { released });
                }
            }
            Err(refusal) if released == 0 => return Err(refusal),
            _ => return Err(Code::Unknown.into()),
        }
    }
}
