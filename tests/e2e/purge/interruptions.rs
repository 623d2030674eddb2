//! Purges that are killed, or that run at once.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use hongbao_devdb::Process;

use super::*;

impl Deployment {
    fn purge_command(&self, setup: &Setup, more: &str) -> Command {
        let arguments = self.arguments("2031-05-02", &format!("--assume-paid {more}"));
        setup.command(&Vec::from_iter(arguments.iter().map(String::as_str)))
    }

    /// The server frees a killed purge's lock a moment after its connection closes.
    fn await_no_purge(&self) {
        if self.daemon.db().flavor == hongbao_devdb::Flavor::OceanBase {
            // There the lock is a row's, which this waits for.
            return self
                .daemon
                .db()
                .execute("SELECT 1 FROM meta WHERE name LIKE 'lock %' FOR UPDATE");
        }
        let holder = "SELECT IS_FREE_LOCK(CONCAT('hongbao purge ', CONVERT(value USING utf8mb4))) \
            FROM meta WHERE name = 'id'";
        eventually_eq(|| self.int(holder), 1);
    }

    /// `kill -9` as soon as it prints this stage.
    fn kill_at_stage(&self, stage: &str) {
        let mut command = self.purge_command(&self.daemon.setup, "--duty 50");
        let mut purge = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(purge.stderr.take().unwrap()).lines().map(Result::unwrap);
        let mut printed = Vec::new();
        let is_reached = lines.any(|line| printed.push_mut(line).starts_with(stage));
        purge.kill().unwrap();
        purge.wait().unwrap();
        assert!(is_reached, "it ended before {stage:?}: {printed:?}");
        self.await_no_purge();
    }
}

#[test]
fn a_purge_that_is_killed_at_any_step_leaves_right_books_and_can_go_on() {
    let (deployment, _) = Deployment::with_history();
    let (daemon, books) = (&deployment.daemon, deployment.books(MAY_2));
    let is_sound = || {
        assert_eq!(deployment.books(MAY_2), books);
        deployment.audit_with_files().success();
    };
    for stage in ["sealing", "writing the feed", "verifying"] {
        deployment.kill_at_stage(stage);
        is_sound();
    }

    // The first of these commits loses its answer. The others may arrive after their sender is dead.
    let (setup, proxy) = daemon.setup.clone().proxied();
    for (needle, is_recorded) in [
        ("INSERT INTO purges", true),
        ("INSERT IGNORE INTO archives", false),
        ("INSERT INTO purged_sums", false),
        ("DELETE t FROM feed", false),
    ] {
        let trap = proxy
            .at_commit(needle, if is_recorded { CommitFault::CutAfter } else { CommitFault::Hold });
        let mut command = deployment.purge_command(&setup, "");
        command.stderr(Stdio::null());
        let mut purge = Process::spawn(command).unwrap();
        trap.await_sprung();
        purge.kill();
        is_sound();
        drop(trap);
        deployment.await_no_purge();
        if is_recorded {
            eventually_eq(|| deployment.int("SELECT COUNT(*) FROM purges"), 1);
            let elsewhere = ["purge", "--before", "2031-05-02", "--dir", "elsewhere"];
            daemon.run(&elsewhere).failure("an unfinished purge needs its files");
            deployment.await_no_purge();
        }
        daemon.run(&["audit"]).success();
    }

    // A daemon neither begins a purge nor finishes one.
    assert_eq!(deployment.int("SELECT is_finished FROM purges"), 0);
    assert!(deployment.purge("2031-05-02", "").success().contains("are purged"));
    is_sound();
    assert_eq!(deployment.folders(), ["before-2031-05-02"]);
    assert_eq!(deployment.int("SELECT COUNT(*) FROM entry_rows WHERE user = 'early'"), 0);
    deployment.passes_every_audit();
}

#[test]
fn purges_at_once_remove_everything_once_while_claims_go_on() {
    let (deployment, _) = Deployment::with_history();
    let (daemon, is_over) = (&deployment.daemon, AtomicBool::new(false));
    let before = ["early", "u7"].map(|user| daemon.user(user));
    let envelope =
        daemon.fund_and_send(json!({"total": 100_000, "count": 100_000, "split": "equal"}));
    let (runs, claims) = thread::scope(|scope| {
        let crowd = scope.spawn(|| {
            let users = (0..100_000).take_while(|n| *n == 0 || !is_over.load(Relaxed));
            users.map(|n| daemon.claim(&envelope, &format!("crowd{n}")).ok()).count()
        });
        // An audit that a purge overtakes may give up, and must raise no alarm.
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                let audit = daemon.run(&["audit"]);
                assert!(
                    audit.code == Some(0) || audit.stderr.contains("a purge removed"),
                    "{audit:?}"
                );
            }
        });
        let runs = at_once(3, |_| deployment.purge("2031-05-03", "--assume-paid"));
        is_over.store(true, Relaxed);
        (runs, crowd.join().unwrap())
    });
    let (done, others): (Vec<_>, Vec<_>) =
        runs.into_iter().partition(|run| run.stdout.contains("are purged"));
    assert_eq!(done.len(), 1, "{others:?}");
    for run in others.into_iter().filter(|run| !run.stdout.contains("Nothing is left")) {
        run.failure("another purge is running");
    }
    assert_eq!(daemon.show(&envelope).int("claimed_count"), claims as i64);
    assert_eq!(["early", "u7"].map(|user| daemon.user(user)), before);
    deployment.passes_every_audit();
}
