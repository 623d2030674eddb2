//! The sweeps, which find the logs and the coupons whose time has come. Every daemon runs them.

use std::time::Duration;

use hongbao_types::{Kind, LogId, SetId, Time};

use super::{Failure, Host, Ledger, LedgerStorage, SetDirectory, SetStorage, campaign};
use crate::{
    engine::{Command, LogRequest},
    ledger::{ReadSet, expire},
};

const EVERY: Duration = Duration::from_millis(500);
/// The pause after a sweep that woke a log, which may have more to do.
const SOON: Duration = Duration::from_millis(5);
/// A due log is left to its home daemon for this long, so that daemons do not all race for it.
const HOME_GRACE_SECS: u32 = 3;
const QUERY_LOGS_MAX: usize = 2_048;
/// These bound how long one sweep holds its locks in the ledger.
const SWEEP_COUPONS_MAX: usize = 1_000;
const SWEEP_HOLDS_MAX: usize = 200;

/// Wakes one SET's logs as they fall due, whether or not any daemon has them in memory.
pub async fn sweep_logs(host: &impl Host, sets: &impl SetDirectory, number: SetId) {
    loop {
        let mut woke_any = false;
        if let Some(set) = sets.get_if_up(number) {
            match wake_due_logs(host, &*set).await {
                Ok(woke) => woke_any = woke,
                Err(failure) => host.warn("cannot look for what is due", Some(number), &failure),
            }
        }
        host.sleep(if woke_any { SOON } else { EVERY }).await;
    }
}

/// Whether this daemon should do the work on a log that fell due `at` that time.
pub(super) fn is_ours(host: &impl Host, log: LogId, at: Time, now: Time) -> bool {
    host.is_home(log) || at.plus_secs(HOME_GRACE_SECS) < now
}

/// Goes through all the due logs, so that one that stays due hides none behind it.
async fn wake_due_logs(host: &impl Host, set: &impl SetStorage) -> Result<bool, Failure> {
    let (now, mut after, mut woke_any) = (host.now().at, None, false);
    let is_campaign = |log: LogId| log.id().kind() == Kind::Campaign;
    loop {
        let due = set.due_logs(now, after, QUERY_LOGS_MAX).await?;
        let logs: Vec<_> = due
            .iter()
            .filter_map(|&(at, log)| is_ours(host, log, at, now).then_some(log))
            .collect();
        let sweeps = logs.iter().map(|&log| LogRequest { log, command: Command::Sweep }).collect();
        for (log, reply) in logs.into_iter().zip(host.ask_all(sweeps).await) {
            // A campaign stays due while a part is frozen or out of reach, so it is no reason to hurry.
            woke_any |= reply.is_ok() && !is_campaign(log);
            if is_campaign(log) && log.part() == 0 {
                // If this fails, the campaign is still due at the next sweep.
                _ = campaign::advance(host, log.id(), None).await;
            }
        }
        after = due.last().copied();
        if due.len() < QUERY_LOGS_MAX {
            return Ok(woke_any);
        }
    }
}

/// Ends the holds on coupons as they lapse, and returns what is left of coupons as they expire.
pub async fn sweep_coupons(ledger: &Ledger<impl Host, impl LedgerStorage>) {
    let host = &ledger.host;
    loop {
        let start_ms = host.now().tick_ms;
        let has_more = expire_coupons(ledger).await.unwrap_or_else(|failure| {
            host.warn("cannot return expired coupons", None, &failure);
            false
        });
        // With a backlog it rests as long as it worked, which leaves ledger requests half the time.
        let worked = Duration::from_millis(host.now().tick_ms - start_ms);
        host.sleep(if has_more { worked } else { EVERY }).await;
    }
}

/// Returns whether more may be due.
async fn expire_coupons(ledger: &Ledger<impl Host, impl LedgerStorage>) -> Result<bool, Failure> {
    let now = ledger.host.now().at;
    let (coupons, holds) =
        ledger.storage.due_coupons(now, SWEEP_COUPONS_MAX, SWEEP_HOLDS_MAX).await?;
    if !coupons.is_empty() || !holds.is_empty() {
        let decide = |rows, now| (expire(rows, now), Vec::new());
        ledger.transact(&ReadSet::to_expire(&coupons, &holds), decide).await?;
    }
    Ok(coupons.len() == SWEEP_COUPONS_MAX || holds.len() == SWEEP_HOLDS_MAX)
}
