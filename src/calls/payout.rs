//! Takes callers' reports of their payouts, and lists those that failed.

use std::collections::BTreeSet;

use ahash::AHashMap;
use hongbao_mysql::{payout, replica::Reader};
use hongbao_rules::{
    engine::{Command, LogRequest},
    format::Entry,
    workflows::Logs,
};
use hongbao_types::{
    Code, EntryKind, FailedPayout, List, LogId, Paging, Payout, PayoutReport, PayoutResult,
    PayoutResults, Refusal, Reply, ShareId, Text,
};

use super::Handles;

pub async fn report(
    daemon: &Handles,
    reports: Vec<PayoutReport>,
) -> Result<PayoutResults, Refusal> {
    let known =
        daemon.read(payout::states(&daemon.ledger, reports.iter().map(|it| &*it.id))).await?;
    // A purged envelope may still be in memory, while the rows that say `paid` are gone.
    let purged = daemon.purged().await?;
    let unknown = reports.iter().filter(|report| !known.contains_key(&*report.id));
    let shares = unknown.filter_map(|report| share_id(&report.id));
    let claims =
        claims(daemon, shares.filter(|id| !purged.has_purged(id.log.id())).collect()).await;
    let entry_of = |report: &PayoutReport| match known.contains_key(&*report.id) {
        true => Ok(None),
        false => match share_id(&report.id).and_then(|id| claims.get(&id)) {
            Some(claim) => claim.as_ref().map(Some).map_err(Refusal::clone),
            None => Err(no_such_payout()),
        },
    };

    let mut valid: Vec<_> =
        reports.iter().filter_map(|it| Some((it, entry_of(it).ok()?))).collect();
    valid.sort_by(|(a, _), (b, _)| str::cmp(&a.id, &b.id));
    let mut states = AHashMap::new();
    if !valid.is_empty() {
        let stored =
            daemon.read(payout::report(&daemon.ledger, &valid, daemon.bus.clock.now().at)).await;
        states = stored.map_err(|_| Code::Unknown)?;
    }
    let result = |report: &PayoutReport| {
        let state = || states.get(&*report.id).copied().flatten().ok_or(Code::Unknown.into());
        PayoutResult::new(report.id.clone(), entry_of(report).and_then(|_| state()))
    };
    Ok(PayoutResults { results: reports.iter().map(result).collect() })
}

/// Another spelling of the same numbers, such as with a leading zero, is not that share's id.
fn share_id(text: &str) -> Option<ShareId> {
    let is_exact =
        |id: &ShareId| id.is_possible() && id.log.id().is_envelope() && id.to_string() == text;
    text.parse().ok().filter(is_exact)
}

/// The entries of these shares, from their logs.
async fn claims(daemon: &Handles, ids: Vec<ShareId>) -> AHashMap<ShareId, Result<Entry, Refusal>> {
    let logs: BTreeSet<LogId> = ids.iter().map(|id| id.log).collect();
    let statuses = logs.iter().map(|&log| LogRequest { log, command: Command::Status });
    let shares =
        ids.iter().map(|id| LogRequest { log: id.log, command: Command::Share(id.position) });
    let mut replies = daemon.bus.ask_all(statuses.chain(shares).collect()).await;
    let shares = replies.split_off(logs.len());
    let statuses: AHashMap<_, _> = logs.into_iter().zip(replies).collect();
    let entry = |id: ShareId, share: Result<Reply, Refusal>| {
        let is_external =
            matches!(statuses[&id.log].clone()?, Reply::Part(part) if part.terms.is_external());
        let share =
            share?.into_shares().pop().filter(|share| is_external && share.coupon.is_none());
        let share = share.ok_or_else(no_such_payout)?;
        let entry = Entry::new(
            EntryKind::Claim,
            id.log.id(),
            share.user,
            share.amount.signed(),
            share.claimed_at,
        );
        Ok(Entry { attempt: share.attempt, position: share.position, external: true, ..entry })
    };
    ids.into_iter().zip(shares).map(|(id, share)| (id, entry(id, share))).collect()
}

fn no_such_payout() -> Refusal {
    Code::NotFound.because("id: no entry that you pay out has this id")
}

pub async fn failed(daemon: &Handles, paging: Paging<Text>) -> Result<List<FailedPayout>, Refusal> {
    let paging = &paging;
    let read = |ledger: Reader| async move {
        let failed = ledger.failed_payouts(paging).await?;
        let sources = failed.iter().map(|(entry, ..)| entry.source).collect();
        Ok((failed, ledger.envelopes(sources).await?))
    };
    let (failed, envelopes) = daemon.list(read).await?;
    let view = |(entry, reason, failed_at): payout::Failed| {
        let mut entry = entry.view(&envelopes);
        entry.payout = Some(Payout::Failed);
        FailedPayout { entry, reason, failed_at }
    };
    Ok(List::cut(failed.into_iter().map(view).collect(), paging.limit, |it| it.entry.id.clone()))
}
