//! What the console says while something is broken, and that it recovers by itself.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering::Relaxed},
    },
    thread,
};

use hongbao_devdb::Process;

use super::{Browser, look_up, signed_in};
use crate::support::*;

#[track_caller]
fn await_recovery(browser: &mut Browser) {
    browser.wait(
        "$('#status').innerText === 'Live' && $('main').checkVisibility() && \
         !$('#cause').innerText && !$('main .problem:not(:empty)')",
    );
}

/// The URL of a webhook's receiver that answers with whatever `status` holds.
fn receiver(status: Arc<AtomicU16>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let head =
                reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
            let lengths =
                head.filter_map(|it| it.strip_prefix("content-length: ")?.parse::<usize>().ok());
            let mut body = vec![0; lengths.sum()];
            _ = reader.read_exact(&mut body);
            let status = status.load(Relaxed);
            _ = write!(&stream, "HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n");
        }
    });
    url
}

#[test]
fn a_failing_webhook_shows_under_health_and_on_the_share_that_waits() {
    let status = Arc::new(AtomicU16::new(500));
    let daemon = Setup::fresh()
        .env("HONGBAO_WEBHOOK_URL", receiver(status.clone()))
        .env("HONGBAO_WEBHOOK_SECRET", "whsec_C2FVsBQIhrscChlQIMV+b5sSYspob7oD")
        .start();
    let browser = &mut signed_in(&daemon);
    browser.see("dd.webhook", "Up");

    let envelope = daemon.send(json!({"total": 10, "count": 2, "payment_id": "p"})).expect(201);
    look_up(browser, daemon.claim(&envelope, "bob").ok().text("id"), "Posted, not delivered");
    browser.see("dd.whereabouts", "500");
    browser.see("dd.webhook", "Failing");
    browser.see("dd.last_error", "500");

    status.store(200, Relaxed);
    browser.see("dd.whereabouts", "Delivered");
    eventually_eq(|| browser.text("#webhook"), "Webhook\nUp");
}

#[test]
fn a_backlog_shows_under_health_and_as_a_users_pending_share() {
    let set = Database::fresh();
    let daemon = Setup::fresh().env("HONGBAO_SETS", set.url()).start();
    let envelope = daemon.fund_and_send(json!({"total": 30, "count": 3, "split": "equal"}));
    let browser = &mut signed_in(&daemon);
    let backlog = |row| format!("$('#sets tbody').rows[{row}].cells[2].innerText");
    browser.see("dd.webhook", "Not set up");

    daemon.db().stop_folds();
    daemon.db().execute("ALTER TABLE inbox ADD CONSTRAINT closed CHECK (FALSE)");
    let share = daemon.claim(&envelope, "bob").ok();
    browser.wait(&format!("{} > 0", backlog(1)));
    look_up(browser, "bob", "Balance\n¥0.00");
    browser.see(".pending_shares", share.text("id"));

    daemon.db().execute("ALTER TABLE inbox DROP CONSTRAINT closed");
    browser.see("dd.balance", "¥0.10");
    browser.see(".pending_shares", "None");
    browser.wait(&format!("{} > 0 && {} === '0'", backlog(0), backlog(1)));
    daemon.db().resume_folds();
    browser.wait(&format!("{} === '0'", backlog(0)));
}

#[test]
fn a_database_that_is_down_or_hangs_is_named_and_nothing_unknown_looks_known() {
    let sets = [Database::fresh(), Database::fresh()];
    let set_proxy = Proxy::to(sets[1].port);
    let urls = format!("{},{}", sets[0].url(), sets[1].url_at(set_proxy.port()));
    let (setup, ledger_proxy) = Setup::fresh().env("HONGBAO_SETS", urls).proxied();
    let daemon = setup.start();
    daemon.deposit("bob", 5);
    daemon.admin.post("/v1/admin/caps", json!({"daily_count": 7})).ok();
    let browser = &mut signed_in(&daemon);

    set_proxy.set_down(true);
    browser.see("#cause", "SET 1 is down");
    browser.see("#sets", "SET 1\tDown");
    look_up(browser, "bob", "Balance\n¥0.05");
    browser.see(".pending_shares", "Not known. The database of SET 1");
    set_proxy.set_down(false);
    await_recovery(browser);

    ledger_proxy.set_stalled(true);
    browser.see("#cause", "The ledger's database does not answer");
    browser.see("#caps", "This is not current");
    ledger_proxy.set_stalled(false);
    await_recovery(browser);

    ledger_proxy.set_down(true);
    browser.open(&format!("http://{}/#q=bob", daemon.admin.address));
    browser.see("#status", "Database down");
    for panel in ["#caps", "#classes", "#found"] {
        browser.see(panel, "Not known. The ledger's database does not answer");
    }
    assert_eq!(browser.eval("!$('#caps input') && !$('.toggle')"), true);
    ledger_proxy.set_down(false);
    await_recovery(browser);
    browser.see("dd.balance", "¥0.05");
    browser.wait("$('#daily_count').value === '7'");
}

#[test]
fn a_frozen_daemon_and_a_revoked_key_are_named_until_they_are_back() {
    let keys = |key| format!("[[api_keys]]\nname = 'ops'\nkey = '{key}'\nscopes = ['admin']\n");
    let mut daemon = Setup::fresh().config(&keys("sesame")).start();
    daemon.deposit("bob", 5);
    let browser = &mut Browser::start("en");
    browser.open(&format!("http://{}/#key=sesame", daemon.admin.address));
    look_up(browser, "bob", "¥0.05");

    daemon.signal(Signal::STOP);
    browser.see("#status", "No answer");
    browser.see("#found", "This is not current");
    daemon.signal(Signal::CONT);
    await_recovery(browser);

    let mut set_key = |key| {
        daemon.setup.rewrite_config(&keys(key));
        daemon.reload();
    };
    set_key("barley");
    browser.see("#status", "Key refused");
    browser.see("#sign-in", "revoked");
    assert_eq!(browser.text("main"), "");
    set_key("sesame");
    await_recovery(browser);

    set_key("barley");
    browser.fill("#key", "barley");
    browser.press("Enter");
    await_recovery(browser);
    browser.see("dd.balance", "¥0.05");
}

#[test]
fn the_console_works_over_tls_and_outlasts_a_restart() {
    let setup = Setup::fresh().with_free_addresses();
    let [cert, key] = ["cert.pem", "key.pem"].map(|name| setup.file(name, ""));
    let mut openssl = Command::new("openssl");
    openssl.args("req -x509 -nodes -newkey rsa:2048 -subj /CN=console".split(' '));
    openssl.arg("-out").arg(&cert).arg("-keyout").arg(&key);
    run(openssl).success();
    let setup = setup.env("HONGBAO_TLS_CERT_FILE", cert.display());
    let setup = setup.env("HONGBAO_TLS_KEY_FILE", key.display());
    setup.run(&["migrate"]).success();
    let serve = || {
        let mut command = setup.command(&["serve"]);
        command.stderr(std::fs::File::create(setup.file("log", "")).unwrap());
        Process::spawn(command).unwrap()
    };

    let daemon = serve();
    let browser = &mut Browser::start("en");
    browser.accept_any_certificate();
    browser.open(&format!("https://{}/#key={API_KEY}", setup.variable("HONGBAO_ADMIN").unwrap()));
    look_up(browser, "bob", "Nothing is known");
    browser.click("#found .other a");
    super::confirm(browser, "#found .block", "bob");
    browser.see("#blocks", "bob");

    drop(daemon);
    browser.see("#blocks", "This is not current. The daemon does not answer");
    let _daemon = serve();
    await_recovery(browser);
}
