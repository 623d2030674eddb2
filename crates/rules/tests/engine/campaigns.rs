//! An envelope in several parts, whose budget moves to where its users are.

use hongbao_rules::engine::{Job, Report};
use hongbao_types::{Amount, Id};
use serde_json::json;

use crate::rig::Rig;

/// Names of users whom one part serves.
fn users(id: Id, part: u8) -> impl Iterator<Item = String> {
    let names = (0..).map(|number| format!("u{number}"));
    names.filter(move |name| id.log_of(&name.parse().unwrap()).part() == part)
}

fn claim(id: Id, part: u8, nth: usize) -> String {
    format!("claim {}", users(id, part).nth(nth).unwrap())
}

#[test]
fn the_users_of_one_part_can_have_the_whole_budget() {
    let (mut rig, id) = Rig::with_envelope(json!({"total": 200, "count": 20, "parts": 4}));
    for nth in 0..20 {
        assert_eq!(rig.ask(id, &claim(id, 2, nth)), format!("#{} of 10", nth + 1));
    }
    for part in 0..4 {
        assert_eq!(rig.ask(id, &claim(id, part, 20)), "sold_out");
    }
    assert_eq!(rig.ask(id, "show"), "finished: 200 claimed, 0 refunded");
}

#[test]
fn a_campaign_closes_as_its_last_share_goes() {
    let (mut rig, id) = Rig::with_envelope(json!({"parts": 3}));
    for part in 0..3 {
        assert!(rig.logs.values().all(|(row, _)| row.due_at.is_some()));
        assert_eq!(rig.ask(id, &claim(id, part, 0)), "#1 of 10");
    }
    assert!(rig.logs.values().all(|(row, _)| row.due_at.is_none()));
}

#[test]
fn a_cancel_closes_every_part_before_the_one_refund() {
    let (mut rig, id) = Rig::with_envelope(json!({"parts": 3}));
    assert_eq!(rig.ask(id, "cancel"), "done");
    assert_eq!(rig.ask(id, &claim(id, 1, 0)), "#1 of 10");
    rig.step_campaign(id, None);
    assert_eq!(rig.ask(id, &claim(id, 2, 0)), "cancelled");
    assert_eq!(rig.ask(id, "show"), "cancelled: 10 claimed, 20 refunded");
    assert!(rig.logs.values().all(|(row, _)| row.due_at.is_none()));
}

#[test]
fn the_largest_budget_can_move_to_and_fro_without_end() {
    let most = Amount::MAX.units();
    let prizes = json!([{"amount": 1, "count": 1}, {"amount": most - 1, "count": 1}]);
    let terms = json!({"total": most, "count": 2, "split": "prizes", "prizes": prizes, "parts": 2});
    let (mut rig, id) = Rig::with_envelope(terms);
    let small = id.logs().find(|log| rig.logs[log].0.amount == Amount::ONE).unwrap().part();
    assert_eq!(rig.ask(id, &claim(id, small, 0)), "#1 of 1");
    for part in [0, 1].repeat(4) {
        assert_eq!(rig.ask(id, &claim(id, part, 1).replace("claim", "peek")), "available");
    }
    assert_eq!(rig.ask(id, &claim(id, small, 1)), format!("#2 of {}", most - 1));
}

#[test]
fn a_frozen_part_holds_up_no_other() {
    let (mut rig, id) = Rig::with_envelope(json!({"parts": 3}));
    assert_eq!(rig.ask(id, &claim(id, 2, 0).replace("claim", "freeze")), "done");
    assert_eq!(rig.ask(id, &claim(id, 1, 0)), "#1 of 10");
    assert_eq!(rig.ask(id, &claim(id, 1, 1)), "#2 of 10");
}

#[test]
fn an_empty_part_notices_budget_that_came_through_another_daemon() {
    let (mut rig, id) = Rig::with_envelope(json!({"parts": 3}));
    assert_eq!(rig.ask(id, &claim(id, 1, 0)), "#1 of 10");
    let waiting = rig.begin(id, &claim(id, 1, 1));
    assert_eq!(rig.only_job(), Job::Refill(id.log(1)));

    let first = rig.restart(usize::MAX);
    rig.step_campaign(id, Some(1));
    rig.shard = first;
    rig.wait(1_000);
    rig.report(Report::Refill(id.log(1)));
    let load = rig.only_job();
    assert!(matches!(load, Job::Load { .. }));
    rig.run(load);
    rig.finish();
    assert_eq!(rig.outcome(waiting), "#2 of 10");
}
