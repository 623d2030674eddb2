//! The operator's calls. Those that change something do not queue with the reads, because they are
//! needed most under overload.

use std::sync::atomic::Ordering::Relaxed;

use hongbao_mysql::{admin, search, webhook};
use hongbao_protocol::admin::Request;
use hongbao_rules::{
    engine::{Command, LogRequest, SaleCommand},
    ledger::Mark,
    workflows::Logs,
};
use hongbao_types::{
    BlockView, Class, Code, HotSpot, HotSpots, Id, Kind, List, NewBlocks, Refusal, Reply, Settings,
    UserId, WebhookStatus,
};
use serde_json::value::{RawValue, to_raw_value};

use super::{Handles, Plan, blocks, envelope, wallet};

pub fn plan(request: Request) -> Result<Plan, Refusal> {
    Ok(match request {
        Request::FreezeEnvelope { id } | Request::FreezeSale { id } => {
            Plan::task_at(Some(id), async move |daemon| freeze(&daemon, id, true).await)
        }
        Request::ThawEnvelope { id } | Request::ThawSale { id } => {
            Plan::task_at(Some(id), async move |daemon| freeze(&daemon, id, false).await)
        }
        Request::Block { user } => Plan::task(async move |daemon| block(&daemon, user, true).await),
        Request::Unblock { user } => {
            Plan::task(async move |daemon| block(&daemon, user, false).await)
        }
        Request::IsBlocked { user } => Plan::task(async move |daemon| {
            Ok(daemon.read(admin::blocks_of(&daemon.ledger, &[user])).await?[0])
        }),
        Request::BlockMany { blocks } => {
            NewBlocks::check_users(&blocks.users)?;
            Plan::task(async move |daemon| blocks::block_many(&daemon, *blocks).await)
        }
        Request::ReleaseHolds { id, holders } => {
            NewBlocks::check_users(&holders.users)?;
            Plan::task_at(Some(id), async move |daemon| {
                blocks::release_holds(&daemon, id, holders.users.into()).await
            })
        }
        Request::Blocks { list } => {
            let paging = list.paging()?;
            Plan::task(async move |daemon| {
                let blocks = daemon.read(admin::blocks(&daemon.ledger, paging)).await?;
                Ok(List::cut(blocks, paging.limit, |block| block.user.to_string()))
            })
        }
        Request::Pause { class } => {
            Plan::task(async move |daemon| pause(&daemon, class, true).await)
        }
        Request::Resume { class } => {
            Plan::task(async move |daemon| pause(&daemon, class, false).await)
        }
        Request::SetCaps { caps } => Plan::task(async move |daemon| {
            caps.check()?;
            daemon.change(admin::set_caps(&daemon.ledger, &caps)).await?;
            tracing::info!(?caps, "an operator set the caps");
            Ok(daemon.bus.controls.load().settings.clone())
        }),
        Request::Settings {} => Plan::task(async |daemon| {
            daemon.read(daemon.controls.refresh()).await?;
            Ok(daemon.bus.controls.load().settings.clone())
        }),
        Request::HotSpots {} => Plan::task(async |daemon| {
            let spots = daemon.bus.cores.iter().flat_map(|core| Vec::clone(&core.hot.load()));
            Ok(HotSpots {
                items: HotSpot::rank(spots.collect()),
                queue_delay_ms: daemon.bus.delay_ms(),
            })
        }),
        Request::Daemon {} => Plan::task(async |daemon| Ok(daemon.introduction.clone())),
        Request::Webhook {} => {
            Plan::task(async |daemon| daemon.read(webhook::state(&daemon.ledger)).await.map(status))
        }
        Request::MoveWebhook { to } => {
            let cursor = to.cursor.parse();
            let cursor = cursor.map_err(|_| Refusal::invalid("cursor: not one of the feed's"))?;
            Plan::task(async move |daemon| move_webhook(&daemon, cursor).await)
        }
    })
}

/// Answers with the envelope or sale, whose `state` shows if it had already ended.
async fn freeze(daemon: &Handles, id: Id, is_frozen: bool) -> Result<Box<RawValue>, Refusal> {
    let freeze = |log| LogRequest { log, command: Command::Freeze(is_frozen) };
    // Part 0 goes first and alone, so that its refusal means that nothing has changed.
    daemon.bus.ask(id.log(0), Command::Freeze(is_frozen)).await?;
    tracing::info!(%id, is_frozen, "an operator froze or thawed");
    // Freezing must work without the ledger, so a failure here only leaves the list of frozen ones short.
    if id.kind() == Kind::Envelope && daemon.bus.is_ledger_up.load(Relaxed) {
        let marked = match is_frozen {
            true => search::mark(&daemon.ledger, Mark::FROZEN, id).await,
            false => search::unmark(&daemon.ledger, &[Mark::FROZEN], &[id]).await,
        };
        _ = marked.inspect_err(
            |failure| tracing::warn!(%id, %failure, "cannot list it as frozen or thawed"),
        );
    }
    let rest = async {
        let others: Vec<_> = id.logs().skip(1).map(freeze).collect();
        daemon.bus.ask_all(others).await.into_iter().collect::<Result<Vec<_>, _>>()?;
        let json = match id.is_envelope() {
            true => to_raw_value(&envelope::show(daemon, id).await?).ok(),
            false => match daemon.bus.ask(id.log(0), Command::Sale(SaleCommand::Show)).await? {
                Reply::Document(sale) => serde_json::from_slice(&sale.body).ok(),
                _ => None,
            },
        };
        json.ok_or(Code::Unknown.into())
    };
    rest.await.map_err(|refusal: Refusal| match refusal.code {
        // The log is quarantined, which no retry changes, and the detail names the bad page.
        Code::Frozen => refusal,
        _ => Code::Unknown.into(),
    })
}

async fn block(daemon: &Handles, user: UserId, is_blocked: bool) -> Result<BlockView, Refusal> {
    Ok(blocks::set(daemon, &[user], is_blocked).await?[0])
}

async fn pause(daemon: &Handles, class: Class, is_paused: bool) -> Result<Settings, Refusal> {
    daemon.change(admin::pause(&daemon.ledger, class, is_paused)).await?;
    tracing::info!(class = class.name(), is_paused, "an operator set a switch");
    Ok(daemon.bus.controls.load().settings.clone())
}

async fn move_webhook(daemon: &Handles, cursor: u64) -> Result<WebhookStatus, Refusal> {
    wallet::events_after(daemon, cursor).await?;
    let moved = daemon.read(webhook::move_cursor(&daemon.ledger, cursor)).await;
    let state = moved.map_err(|_| Code::Unknown)?;
    tracing::info!(cursor, "the webhook's cursor was moved");
    Ok(status(state))
}

fn status(state: webhook::State) -> WebhookStatus {
    WebhookStatus {
        cursor: state.delivered.to_string(),
        lag_events: state.lag_events(),
        lag_secs: state.lag.as_secs(),
        failures: state.failures,
        last_error: state.last_error,
    }
}
