//! The files of a purge, and what the audit finds in them.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn a_changed_or_missing_file_or_sum_is_found() {
    let (deployment, _) = Deployment::with_history();
    let (daemon, files) = (&deployment.daemon, deployment.files());
    let audit_files =
        |path: &PathBuf| daemon.run(&["audit", "--files-only", "--purged", path.to_str().unwrap()]);
    let checked =
        |audit: Finished| audit.success().lines().next().unwrap().replace("entries", "\n");
    let whole = checked(daemon.run(&["audit"]));
    for day in ["2031-05-02", "2031-05-03"] {
        deployment.purge(day, "--assume-paid").success();
    }
    // With the files, the audit still counts every envelope, sale and claim.
    assert_eq!(checked(deployment.audit_with_files()).lines().next(), whole.lines().next());

    let [first, second] = ["before-2031-05-02", "before-2031-05-03"].map(|name| files.join(name));
    audit_files(&second).success();
    let mode = |path: &PathBuf| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!([&files, &first].map(mode), [0o700; 2]);
    for file in fs::read_dir(&first).unwrap().map(|entry| entry.unwrap().path()) {
        assert_eq!(mode(&file), 0o600);
        let (name, text) = (file.to_str().unwrap(), fs::read_to_string(&file).unwrap());
        fs::write(&file, if text.is_empty() { "{}\n".into() } else { text.replacen('1', "2", 1) })
            .unwrap();
        assert_eq!(audit_files(&files).code, Some(1), "{name}");
        fs::write(&file, text).unwrap();
    }
    let (feed, aside) = (first.join("feed.jsonl"), deployment.dir.path().join("aside"));
    for (path, complaint) in [(&feed, "feed.jsonl"), (&first, "before-2031-05-02")] {
        fs::rename(path, &aside).unwrap();
        deployment.audit_with_files().failure(complaint);
        audit_files(&files).failure(complaint);
        fs::rename(&aside, path).unwrap();
    }
    let text = fs::read_to_string(&feed).unwrap();
    fs::write(&feed, text.replace("\"a\":5000", "\"a\":5001")).unwrap();
    deployment.audit_with_files().failure("feed.jsonl: it has been changed");
    fs::write(&feed, text).unwrap();
    // Only the ledger knows which purge was the last.
    fs::rename(&second, &aside).unwrap();
    deployment.audit_with_files().failure("before-2031-05-03");
    fs::rename(&aside, &second).unwrap();

    let add = |table: &str, column: &str, rows: &str, n: i64| {
        daemon.db().execute(&format!("UPDATE {table} SET {column} = {column} + {n} WHERE {rows}"));
    };
    add("flow_rows", "claimed", "size_ms > 1000 AND money = 0", 1);
    daemon.run(&["audit"]).failure("the statement's sums");
    add("flow_rows", "claimed", "size_ms > 1000 AND money = 0", -1);
    add("wallet_rows", "balance", "user = 'early'", 1);
    daemon.run(&["audit"]).failure("user \"early\": the balance is 31");
    // A forger who also changes the user's sums is found by the files.
    add("purged_sums", "balance", "user = 'early'", 1);
    deployment.audit_with_files().failure("`purged_sums` is not the sum");
}

#[test]
fn nothing_is_removed_from_damaged_books_and_sealed_days_no_longer_change() {
    let (deployment, History { campaign, straddler, sale, order, redemptions, .. }) =
        Deployment::with_history();
    let daemon = &deployment.daemon;
    let stock = daemon.stock(&sale);
    let page = format!("pages WHERE id = {} AND part = 1 AND version = 1", campaign.text("id"));
    daemon.db().execute(&format!("CREATE TABLE lost AS SELECT * FROM {page}; DELETE FROM {page}"));
    let said = deployment.purge("2031-05-02", "--assume-paid").failure("nothing was removed");
    assert!(said.contains(campaign.text("id")), "{said}");
    daemon.db().execute("INSERT INTO pages SELECT * FROM lost");
    daemon.run(&["audit"]).success();
    daemon.get("/v1/events").expect(200);

    // Each of these would have changed something that the files already have.
    daemon.amend(&order, "cancel").refused(409, "expired");
    assert_eq!(daemon.stock(&sale), stock);
    daemon.refund(&redemptions[0], 1).refused(404, "not_found");
    let top_up = json!({"add_total": 30, "add_count": 1, "payment_id": "pay-3"});
    daemon.create(&amendments(&straddler), top_up).refused(404, "not_found");

    let foreign = deployment.files().join("before-2031-05-02");
    fs::create_dir(&foreign).unwrap();
    deployment.purge("2031-05-02", "--assume-paid").failure("no record of it");
    fs::remove_dir(foreign).unwrap();
    deployment.purge("2031-05-02", "--assume-paid").success();
    assert_eq!(deployment.folders(), ["before-2031-05-02"]);
    deployment.passes_every_audit();
}
