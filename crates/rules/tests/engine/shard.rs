//! Many logs on one shard: batching, the cache, and shedding.

use hongbao_rules::engine::{CommitOutcome, Job, Outage, Report};
use serde_json::json;

use crate::rig::Rig;

#[test]
fn claims_on_many_envelopes_share_one_commit() {
    let mut rig = Rig::new();
    let ids: Vec<_> = (0..50).map(|_| rig.send(json!({}))).collect();
    ids.iter().for_each(|id| _ = rig.view(*id));
    ids.iter().for_each(|id| _ = rig.begin(*id, "claim ann"));
    assert!(matches!(rig.only_job(), Job::Commit { changes, .. } if changes.len() == 50));
}

#[test]
fn a_log_that_keeps_failing_is_split_off_so_that_the_rest_commit() {
    let mut rig = Rig::new();
    let ids: Vec<_> = (0..40).map(|_| rig.send(json!({}))).collect();
    let tickets: Vec<_> = ids.iter().map(|id| rig.begin(*id, "claim ann")).collect();
    let is_poisoned = |job: &Job| matches!(job, Job::Commit { changes, .. } if changes[0].page.log.id() == ids[0]);
    for _ in 0..50 {
        for job in rig.poll() {
            if is_poisoned(&job) {
                rig.report_commit(job, CommitOutcome::Rejected)
            } else {
                rig.run(job)
            }
        }
    }
    assert_eq!(rig.outcome(tickets[0]), "waiting");
    assert!(tickets[1..].iter().all(|ticket| rig.outcome(*ticket) == "#1 of 10"));
}

#[test]
fn a_claim_whose_commits_keep_failing_slowly_is_answered_in_time() {
    let (mut rig, id) = Rig::with_envelope(json!({}));
    let ticket = rig.begin(id, "claim ann");
    for _ in 0..3 {
        let commit = rig.only_job();
        rig.wait(1_500);
        rig.report_commit(commit, CommitOutcome::Rejected);
        rig.poll().into_iter().for_each(|load| rig.run(load));
    }
    assert_eq!(rig.outcome(ticket), "busy");
}

#[test]
fn a_small_cache_stays_small_and_forgets_no_claim() {
    const CACHE_BYTES: usize = 20_000;
    let mut rig = Rig::new();
    rig.restart(CACHE_BYTES);
    let ids: Vec<_> = (0..200).map(|_| rig.send(json!({}))).collect();
    for expected in ["#1 of 10", "#1 of 10 again"] {
        for id in &ids {
            assert_eq!(rig.ask(*id, "claim ann"), expected);
            rig.poll();
            assert!(rig.shard.cache().1 <= CACHE_BYTES);
        }
    }
    assert!((2..20).contains(&rig.shard.cache().0));
}

#[test]
fn a_log_with_a_page_in_flight_is_never_evicted() {
    let mut rig = Rig::new();
    rig.restart(0);
    let id = rig.send(json!({}));
    let ann = rig.begin(id, "claim ann");
    let load = rig.only_job();
    rig.run(load);
    let commit = rig.only_job();
    (0..3).for_each(|_| assert_eq!(rig.poll(), []));
    rig.run(commit);
    rig.finish();
    assert_eq!(rig.outcome(ann), "#1 of 10");
    assert_eq!(rig.shard.cache(), (0, 0));
}

#[test]
fn a_flood_on_one_envelope_is_shed_and_spares_the_others() {
    let (mut rig, hot) = Rig::with_envelope(json!({"total": 50_000, "count": 50_000}));
    let quiet = rig.send(json!({}));
    let flood: Vec<_> = (0..40_000).map(|user| rig.begin(hot, &format!("claim u{user}"))).collect();
    let commit = rig.only_job();
    let admitted = flood.partition_point(|ticket| rig.outcome(*ticket) == "waiting");
    assert!(flood[admitted..].iter().all(|ticket| rig.outcome(*ticket) == "busy"));
    assert!((4_096..flood.len()).contains(&admitted));
    assert_eq!(rig.ask(quiet, "claim ann"), "#1 of 10");

    let cancel = rig.begin(hot, "cancel");
    rig.run(commit);
    rig.finish();
    assert_eq!(rig.outcome(flood[admitted - 1]), format!("#{admitted} of 1"));
    assert_eq!(rig.outcome(cancel), "done");
    assert_eq!(rig.view(hot).claimed_count as usize, admitted);
}

#[test]
fn a_slow_commit_sheds_claims_only_once_a_whole_page_waits_behind_it() {
    let (mut rig, id) = Rig::with_envelope(json!({"total": 50_000, "count": 50_000}));
    rig.begin(id, "claim ann");
    let _in_flight = rig.only_job();
    rig.wait(1_000);
    let flood: Vec<_> = (0..5_000).map(|user| rig.begin(id, &format!("claim u{user}"))).collect();
    rig.poll();
    assert_eq!(flood.iter().position(|ticket| rig.outcome(*ticket) == "busy"), Some(4_096));
}

#[test]
fn large_envelopes_take_turns_in_a_full_cache_and_all_finish() {
    const CACHE_BYTES: usize = 300_000;
    const SHARES: usize = CACHE_BYTES / 100;
    let mut rig = Rig::new();
    rig.restart(CACHE_BYTES);
    let mut envelopes: Vec<_> =
        (0..5).map(|_| (rig.send(json!({"total": SHARES, "count": SHARES})), 0)).collect();
    for _ in 0..200 {
        for (id, won) in &mut envelopes {
            // One that has finished goes on being asked, and must still give way.
            let users = (*won).min(SHARES - 1)..SHARES.min(*won + 300);
            let tickets: Vec<_> = users.map(|n| rig.begin(*id, &format!("claim u{n}"))).collect();
            rig.finish();
            let is_new = |outcome: &String| outcome.ends_with("of 1");
            *won += tickets.iter().map(|ticket| rig.outcome(*ticket)).filter(is_new).count();
            assert!(rig.shard.cache().1 < CACHE_BYTES * 3 / 2);
        }
        let small = rig.send(json!({}));
        assert_eq!(rig.ask(small, "claim ann"), "#1 of 10");
        rig.wait(500);
        if envelopes.iter().all(|(_, won)| *won == SHARES) {
            return;
        }
    }
    panic!("some never finished: {envelopes:?}");
}

#[test]
fn an_envelope_that_cannot_be_loaded_does_not_keep_the_turn_in_a_full_cache() {
    let mut rig = Rig::new();
    let [other, stuck] = [1_500, 8_000].map(|claims| {
        let id = rig.send(json!({"total": 9_000, "count": 9_000}));
        (0..claims).for_each(|n| _ = rig.ask(id, &format!("claim u{n}")));
        id
    });
    rig.restart(100_000);
    rig.view(other);
    let is_served = (0..60).any(|round| {
        rig.begin(stuck, "claim ann");
        // Its database goes down once the cache is full, halfway through loading it.
        while let Some(job @ Job::Load { set, .. }) = rig.poll().pop() {
            let (logs, found) = (vec![stuck.log(0)], Err(Outage::Unavailable));
            let is_down = round > 0 || rig.shard.cache().1 > 300_000;
            rig.report(if is_down { Report::Load { set, logs, found } } else { rig.load(&job) });
        }
        rig.wait(500);
        let outcome = rig.ask(other, &format!("claim v{round}"));
        assert!(round > 0 || outcome == "busy");
        outcome != "busy"
    });
    assert!(is_served);
}

/// Offers 2,000 claims during each of 30 commits, which take `took_ms(round, claims)`. Returns how
/// many of each round's claims were admitted.
fn admitted_in_a_flood(took_ms: impl Fn(u32, u32) -> u32) -> Vec<usize> {
    let (mut rig, id) = Rig::with_envelope(json!({"total": 99_000, "count": 99_000}));
    rig.begin(id, "claim ann");
    let mut jobs = rig.poll();
    let round = |round| {
        let flood: Vec<_> =
            (0..2_000).map(|n| rig.begin(id, &format!("claim u{round}-{n}"))).collect();
        // Commands that are never shed wait too.
        (0..3).for_each(|_| _ = rig.begin(id, "sweep"));
        jobs.extend(rig.poll());
        let admitted = flood.iter().filter(|ticket| rig.outcome(**ticket) != "busy").count();
        let job = jobs.pop().expect("a flooded log always has a job");
        if let Job::Commit { changes, .. } = &job {
            rig.wait(took_ms(round, changes[0].events as u32));
        }
        rig.run(job);
        jobs.extend(rig.poll());
        admitted
    };
    (0..30).map(round).collect()
}

#[test]
fn a_log_that_commits_few_claims_a_second_admits_only_those_that_it_can_answer_soon() {
    let admitted = admitted_in_a_flood(|_, claims| 2 + claims / 10);
    // 70 ms of work, at 10 claims a millisecond.
    assert!(admitted[10..].iter().all(|claims| (650..750).contains(claims)), "{admitted:?}");
}

#[test]
fn a_distant_database_or_one_stall_is_no_overload() {
    let after_a_stall = admitted_in_a_flood(|round, _| if round == 9 { 900 } else { 5 });
    assert_eq!(after_a_stall, [2_000; 30]);
    let from_afar = admitted_in_a_flood(|_, claims| 200 + claims / 200);
    assert_eq!(from_afar[20..], [2_000; 10], "{from_afar:?}");
    let after_a_move = admitted_in_a_flood(|round, _| if round < 5 { 2 } else { 200 });
    assert_eq!(after_a_move[25..], [2_000; 5], "{after_a_move:?}");
}

#[test]
fn a_burst_soon_after_a_stall_at_a_low_rate_is_not_shed() {
    let (mut rig, id) = Rig::with_envelope(json!({"total": 9_000, "count": 9_000}));
    let mut jobs = Vec::new();
    for (round, (claims, took_ms)) in
        [(10, 0), (700, 140), (10, 5), (10, 1), (2_000, 1)].into_iter().enumerate()
    {
        let tickets: Vec<_> =
            (0..claims).map(|n| rig.begin(id, &format!("claim u{round}-{n}"))).collect();
        rig.wait(took_ms);
        jobs.drain(..).for_each(|job| rig.run(job));
        jobs = rig.poll();
        assert!(tickets.iter().all(|ticket| rig.outcome(*ticket) != "busy"), "round {round}");
    }
}
