//! An amendment that a crash interrupts is finished once and in order, and the audit watches over it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{
    amendments::{
        amend, amendments_path, hundreds, of_payment, paid_by, settled_events, time, top_up,
    },
    support::*,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    TopUp,
    Rates,
    End,
}

/// The commits that an amendment takes, in order. Only a campaign has `Adopt` and `Take`.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Accept,
    Log,
    Adopt,
    Take,
    Finish,
}

/// A ledger and two SETs, with one proxy before the ledger and one before the SETs.
struct Deployment {
    direct: Setup,
    proxied: Setup,
    sets: [Database; 2],
    ledger_proxy: Proxy,
    sets_proxy: Proxy,
}

/// An amendment whose caller got no answer. The envelope had four shares of 100, and its sender 1,000.
struct Interrupted {
    envelope: Value,
    key: String,
    changes: Value,
}

impl Deployment {
    fn on(database: impl Fn() -> Database) -> Self {
        let (setup, sets) = (Setup::on(database()), [database(), database()]);
        let sets_at = |port| sets.each_ref().map(|set| set.url_at(port)).join(",");
        let sets_proxy = Proxy::to(sets[0].port);
        let direct = setup.clone().env("HONGBAO_SETS", sets_at(sets[0].port));
        let (proxied, ledger_proxy) =
            setup.env("HONGBAO_SETS", sets_at(sets_proxy.port())).proxied();
        direct.run(&["migrate"]).success();
        Self { direct, proxied, sets, ledger_proxy, sets_proxy }
    }

    /// How many of the envelope's pages on each SET have this text.
    fn pages_with(&self, envelope: &Value, text: &str) -> [i64; 2] {
        let id = envelope.text("id");
        let sql = format!("SELECT COUNT(*) FROM pages WHERE id = {id} AND body LIKE '%{text}%'");
        self.sets.each_ref().map(|set| set.int(&sql))
    }

    /// With two parts, it has one on each SET.
    fn send(&self, api: &Api, parts: i64, terms: Value) -> Value {
        eventually_some("an envelope with a SET for each part", || {
            let sender = fresh_key();
            api.deposit(&sender, 1_000);
            let own = json!({"sender": sender, "reference": format!("{sender}!"), "parts": parts});
            let envelope = api.send(hundreds(4).with(own).with(terms.clone())).expect(201);
            (parts == 1 || self.pages_with(&envelope, "") == [1, 1]).then_some(envelope)
        })
    }

    /// Asks for the changes, and returns once the commit of `step` waits in a proxy.
    fn hold(
        &self,
        daemon: &Daemon,
        envelope: Value,
        changes: Value,
        step: Step,
    ) -> (Interrupted, Trap, RawConnection) {
        let key = fresh_key();
        let changes = changes.with(json!({"reference": format!("{key}!")}));
        let finish = format!("{} AND number = 1 AND due_at", envelope.text("id"));
        let (proxy, needle) = match step {
            Step::Accept => (&self.ledger_proxy, "INTO amendments"),
            Step::Log => (&self.sets_proxy, changes.text("reference")),
            Step::Adopt => (&self.sets_proxy, envelope.text("reference")),
            Step::Take => (&self.sets_proxy, "\"take\""),
            Step::Finish => (&self.ledger_proxy, &*finish),
        };
        let trap = proxy.at_commit(needle, CommitFault::Hold);
        let body = changes.to_string();
        let headers: [&str; 2] =
            [&format!("Idempotency-Key: {key}"), &format!("Content-Length: {}", body.len())];
        let mut connection = RawConnection::open(&daemon.address);
        connection.write(request_head("POST", &amendments_path(&envelope), &headers) + &body);
        trap.await_sprung();
        (Interrupted { envelope, key, changes }, trap, connection)
    }

    fn hold_new(
        &self,
        daemon: &Daemon,
        (parts, kind, step): (i64, Kind, Step),
    ) -> (Interrupted, Trap, RawConnection) {
        // At these rates, only the amendment lets a claim win.
        let shut = json!({"win_rate": 0, "release_per_sec": 0.001});
        let envelope = self.send(daemon, parts, if kind == Kind::Rates { shut } else { json!({}) });
        let changes = match kind {
            Kind::TopUp => top_up(2),
            Kind::Rates => json!({"win_rate": 1.0, "release_per_sec": 1_000}),
            Kind::End => json!({"expires_at": time(&envelope, "expires_at").plus_secs(3_600)}),
        };
        self.hold(daemon, envelope, changes, step)
    }

    fn unfinished(&self) -> i64 {
        self.direct.db.int("SELECT COUNT(*) FROM amendments WHERE due_at IS NOT NULL")
    }

    /// Waits until each is finished with nobody asking, and only then repeats its request.
    fn assert_finished_once(&self, daemon: &Daemon, all: &[Interrupted]) {
        let finished = "SELECT COUNT(*) FROM amendments WHERE status = 201 AND due_at IS NULL";
        eventually_eq(|| self.direct.db.int(finished), all.len() as i64);
        for Interrupted { envelope, key, changes } in all {
            let pages = ["\"amended\"", "\"adopted\""]
                .map(|record| self.pages_with(envelope, record).iter().sum::<i64>());
            assert_eq!(pages, [1, envelope.int("parts") - 1], "{changes}");

            let path = amendments_path(envelope);
            let answer = daemon.post_keyed(&path, key, changes.clone()).expect(201);
            assert_eq!((&answer, daemon.list(&path).len()), (&daemon.show(envelope), 1));
            for term in ["win_rate", "release_per_sec", "expires_at"] {
                assert_eq!(answer[term], envelope.with(changes.clone())[term]);
            }
            let count = 4 + changes["add_count"].as_u64().unwrap_or(0) as usize;
            assert_eq!(daemon.balance(envelope.text("sender")), 1_000 - 100 * count as i64);
            assert_eq!(amounts(&daemon.claim_many(envelope, 0..count)), vec![100; count]);
            assert_eq!(daemon.show(envelope)["state"], "finished");
        }
        daemon.run(&["audit"]).success();
    }
}

#[test]
fn another_daemon_finishes_each_kind_whichever_commit_the_first_was_killed_at() {
    let deployment = Deployment::on(Database::fresh);
    let mut daemon = deployment.proxied.serve();
    // `Take` comes first, because its trap cannot tell one campaign from another.
    let mut cases = vec![(2, Kind::TopUp, Step::Take)];
    for kind in [Kind::TopUp, Kind::Rates, Kind::End] {
        cases.extend([Step::Log, Step::Finish].map(|step| (1, kind, step)));
        cases.extend([Step::Accept, Step::Adopt, Step::Finish].map(|step| (2, kind, step)));
    }
    let (mut all, mut abandoned) = (Vec::new(), 0);
    for case in cases {
        daemon.restart();
        let (interrupted, trap, _connection) = deployment.hold_new(&daemon, case);
        daemon.kill();
        all.push(interrupted);
        // The held commit is lost, unless it is the first: then there would be nothing to finish.
        if case.2 != Step::Accept {
            deployment.ledger_proxy.cut_all();
            deployment.sets_proxy.cut_all();
        }
        drop(trap);
        eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM amendments"), all.len() as i64);
        abandoned += deployment.unfinished();
    }
    assert!(abandoned > 0);
    let [other, _rival] = [0, 1].map(|_| deployment.direct.serve());
    deployment.assert_finished_once(&other, &all);
}

#[test]
fn each_kind_is_finished_once_after_the_database_was_killed_in_the_middle() {
    let mut server = PrivateMysql::start(&[]);
    let deployment = Deployment::on(|| Database::on(&server));
    let mut daemon = deployment.proxied.serve();
    let cases = [
        (2, Kind::TopUp, Step::Take),
        (2, Kind::Rates, Step::Adopt),
        (2, Kind::End, Step::Adopt),
        (1, Kind::TopUp, Step::Log),
        (1, Kind::Rates, Step::Finish),
        (1, Kind::End, Step::Log),
    ];
    let all = cases.map(|case| {
        let (interrupted, trap, _connection) = deployment.hold_new(&daemon, case);
        server.kill();
        drop(trap);
        server.restart().unwrap();
        daemon.await_ready();
        interrupted
    });
    deployment.assert_finished_once(&deployment.direct.serve(), &all);
}

#[test]
fn a_daemon_that_wakes_with_an_older_amendment_does_not_override_a_newer() {
    let deployment = Deployment::on(Database::fresh);
    let (mut sleeper, other) = (deployment.proxied.serve(), deployment.direct.serve());
    for (parts, step) in [(1, Step::Log), (2, Step::Log), (2, Step::Adopt)] {
        let envelope = deployment.send(&sleeper, parts, json!({}));
        let ends = [60, 120].map(|secs| time(&envelope, "expires_at").plus_secs(secs));
        let older = top_up(6).with(json!({"win_rate": 0, "expires_at": ends[0]}));
        let (Interrupted { envelope, key, changes }, trap, mut connection) =
            deployment.hold(&sleeper, envelope, older, step);
        sleeper.signal(Signal::STOP);
        let newer = json!({"win_rate": 1.0, "expires_at": ends[1]});
        let amended = amend(&other, &envelope, newer.clone()).expect(201);
        assert_eq!(amended, amended.with(newer).with(json!({"amendments": 2, "total": 1_000})));

        drop(trap);
        sleeper.signal(Signal::CONT);
        let late = connection.reply();
        assert!(late.status == 201 || late.is_transient(), "{late:?}");
        sleeper.post_keyed(&amendments_path(&envelope), &key, changes).expect(201);
        assert_eq!(other.show(&envelope), amended);
        assert_eq!(amounts(&sleeper.claim_many(&envelope, 0..10)), [100; 10]);
        assert_eq!(other.balance(envelope.text("sender")), 0);
    }
    other.run(&["audit"]).success();
}

#[test]
fn an_abandoned_top_up_is_given_back_once_if_the_envelope_sold_out_meanwhile() {
    let deployment = Deployment::on(Database::fresh);
    let (setup, ledger) = deployment.direct.clone().proxied();
    let (mut killed, other) = (deployment.proxied.serve(), setup.serve());
    let envelope = deployment.send(&other, 1, paid_by("first"));

    // Without the ledger the other daemon takes claims, and cannot learn of the top-up.
    ledger.set_down(true);
    let changes = top_up(2).with(paid_by("second"));
    let (Interrupted { envelope, key, changes }, trap, _connection) =
        deployment.hold(&killed, envelope, changes, Step::Log);
    killed.kill();
    deployment.sets_proxy.cut_all();
    drop(trap);
    assert_eq!(amounts(&other.claim_many(&envelope, 0..4)), [100; 4]);
    assert_eq!(deployment.unfinished(), 1);

    ledger.set_down(false);
    killed.restart();
    eventually_eq(|| deployment.unfinished(), 0);
    killed.post_keyed(&amendments_path(&envelope), &key, changes).refused(409, "sold_out");
    let events = settled_events(&other, &envelope);
    assert_eq!(of_payment(&events, "second"), [("send", -200), ("refund", 200)]);
    other.run(&["audit"]).success();
}

#[test]
fn the_audit_names_an_envelope_whose_amendment_was_deleted() {
    let mut daemon = Daemon::start();
    daemon.deposit("alice", 1_000);
    let [open, cancelled] = [0, 1].map(|_| daemon.send(hundreds(2)).expect(201));
    for envelope in [&open, &cancelled] {
        amend(&daemon, envelope, top_up(1)).expect(201);
        amend(&daemon, envelope, top_up(2)).expect(201);
    }
    daemon.cancel(&cancelled).expect(200);
    daemon.await_balance("alice", 500);
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM outbox"), 0);
    daemon.db().await_folded();
    daemon.terminate();

    let cases = [(&open, 2), (&cancelled, 2), (&open, 1)].map(|(envelope, number)| {
        let id = envelope.text("id");
        let script = format!("DELETE FROM amendments WHERE envelope = {id} AND number = {number}");
        ("amendments", script, "envelope", id)
    });
    crate::audit::tamper(&daemon.setup, daemon.db(), &cases);
}

#[test]
fn the_audit_finds_nothing_while_envelopes_are_amended_and_end() {
    let deployment = Deployment::on(Database::fresh);
    let daemons = [0, 1].map(|_| deployment.direct.serve());
    let (apis, setup) = (daemons.each_ref().map(|it| &it.api), &deployment.direct);
    let is_over = AtomicBool::new(false);
    let steer = |api: &Api, parts: usize| {
        let pay = || paid_by(&fresh_key());
        let terms = hundreds(3).with(pay()).with(json!({"parts": parts}));
        let envelope = api.send(terms).expect(201);
        amend(api, &envelope, top_up(2).with(pay())).expect(201);
        api.claim_many(&envelope, 0..2);
        amend(api, &envelope, top_up(1).with(pay()).with(json!({"win_rate": 1}))).expect(201);
        api.cancel(&envelope).expect(200);
        amend(api, &envelope, top_up(1).with(pay())).refused(409, "cancelled");
    };
    steer(apis[0], 2);
    let audits = at_once(4, |n| {
        if n > 0 {
            while !is_over.load(Relaxed) {
                steer(apis[n % 2], n);
            }
            return Vec::new();
        }
        // The results are checked later, because a panic here would leave the traffic running.
        let audits = (0..8).map(|_| setup.run(&["audit"])).collect();
        is_over.store(true, Relaxed);
        audits
    });
    audits.into_iter().flatten().for_each(|audit| drop(audit.success()));
}
