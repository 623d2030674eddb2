//! The API's commands, as a person or a script runs them.

use std::process::Stdio;

use hongbao::domain::Time;

use crate::support::*;

/// Runs a command whose arguments have no spaces.
#[track_caller]
fn run_line(daemon: &Daemon, line: &str) -> Finished {
    daemon.run(&line.split(' ').collect::<Vec<_>>())
}

#[track_caller]
fn json_of(daemon: &Daemon, line: &str) -> Value {
    run_line(daemon, &format!("{line} --json")).json()
}

/// Asserts that each phrase is printed, however the columns are spaced.
#[track_caller]
fn prints(daemon: &Daemon, line: &str, phrases: &[&str]) {
    let output = run_line(daemon, line).success();
    let words = output.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(words.contains(phrase), "expected {phrase:?} in:\n{output}");
    }
}

#[test]
fn money_goes_from_deposit_to_share_refund_and_withdrawal() {
    let daemon = Daemon::start();
    prints(&daemon, "deposit alice 100.00 --key first", &["Balance 100.00 CNY"]);
    prints(&daemon, "deposit alice 100CNY --key first", &["Balance 100.00 CNY", "already"]);
    prints(&daemon, "send alice 90.00 3 --dry-run", &["Total 90.00 CNY", "was not"]);
    let envelope = json_of(&daemon, "send alice 90.00 3 --split equal --reference party");
    assert_eq!(envelope.int("total"), 9_000);

    let (id, token) = (envelope.text("id"), envelope.text("token"));
    prints(&daemon, &format!("claim {id} bob"), &["Won 30.00 CNY"]);
    let share = json_of(&daemon, &format!("claim {id} 小明 --token {token}"));
    assert_eq!(share, daemon.claim(&envelope, "小明").expect(200));
    prints(&daemon, &format!("show {id}"), &["2 of 3, worth 60.00 CNY", "2 小明 30.00 CNY"]);
    prints(&daemon, &format!("show {id} --limit 1"), &[&format!("--cursor {id}-1")]);
    let shown = json_of(&daemon, &format!("show {id} --cursor {id}-1"));
    assert_eq!(shown["shares"], json!({"items": [share], "next": null}));

    prints(&daemon, &format!("cancel {id}"), &["State cancelled", "Refunded 30.00 CNY"]);
    daemon.await_balance("alice", 4_000);
    daemon.await_balance("bob", 3_000);
    let bobs = json_of(&daemon, &format!("show {id} --user bob"));
    assert_eq!(amounts(bobs["shares"].array("items")), [3_000]);
    assert_eq!(json_of(&daemon, "withdraw alice 5minor").int("balance"), 3_995);
    prints(&daemon, "balance alice", &["Balance 39.95 CNY", "Sent 90.00 CNY"]);
    prints(&daemon, "history alice", &["withdrawal -0.05 CNY", "send -90.00 CNY", "party"]);
    assert_eq!(amounts(json_of(&daemon, "history alice --kind refund").array("items")), [3_000]);
}

#[test]
fn every_term_reaches_the_daemon() {
    let daemon = Daemon::start();
    daemon.deposit("alice", 10_000);
    let campaign = "send alice 14.00 5 --prize 10.00x1 --prize 1CNYx4 --min-share 0.50 \
        --max-share 20.00 --ttl-secs 600 --group g --passphrase p --parts 2 --attempts 3 \
        --max-wins 2 --win-rate 1 --release-per-sec 50 --greeting hi";
    let sent = json_of(&daemon, campaign);
    let terms = json!({
        "split": "prizes",
        "prizes": [
            {"amount": 1_000, "count": 1, "remaining": 1},
            {"amount": 100, "count": 4, "remaining": 4},
        ],
        "min_share": 50, "max_share": 2_000, "ttl_secs": 600, "group": "g", "locked": true,
        "parts": 2, "attempts": 3, "max_wins": 2, "win_rate": 1.0, "release_per_sec": 50,
        "greeting": "hi",
    });
    assert_eq!(sent.clone().with(terms), sent);
    let claim = format!("claim {} bob --group g --attempt 3", sent.text("id"));
    run_line(&daemon, &claim).failure("--passphrase");
    assert_eq!(json_of(&daemon, &format!("{claim} --passphrase p")).int("attempt"), 3);

    let at = sent.text("expires_at");
    let line =
        format!("send bob 1.00 1 --payment-id p1 --recipient a,b --recipient c --starts-at {at}");
    let sent = json_of(&daemon, &line);
    let terms = json!({"payment_id": "p1", "recipients": ["a,b", "c"], "starts_at": at});
    assert_eq!(sent.clone().with(terms), sent);
}

#[test]
fn a_failure_gives_its_cause_and_remedy_and_moves_no_money() {
    let mut daemon = Daemon::start();
    daemon.deposit("alice", 1_000_000);
    for (line, cause) in [
        ("deposit alice 100", "write 100.00 for 100 CNY, or 100minor for 1.00 CNY"),
        ("send alice 100 2 --json", "ambiguous"),
        ("send alice 1.00 2 --min-share 5", "--min-share \"5\": ambiguous"),
        ("withdraw alice -1.00", "no sign"),
        ("send alice 0.10 15", "total: too small"),
        ("send alice 1.00 1 --win-rate nan", "from 0 to 1"),
        ("send alice 1.00 1 --split even", "`lucky`, `fair`"),
        ("send alice 1.00 1 --prize 1.00", "AMOUNTxCOUNT"),
        ("send bob 1.00 1", "hongbao deposit"),
        ("send bob 1.00 1 --json", r#""code":"insufficient_funds""#),
        ("show 64", "not_found"),
    ] {
        run_line(&daemon, line).failure(cause);
    }
    assert_eq!(daemon.balance("alice"), 1_000_000);

    let balance = |setup: Setup| setup.run(&["balance", "alice"]);
    balance(daemon.setup.clone().env("HONGBAO_API_KEY", "wrong")).failure("HONGBAO_API_KEY");
    balance(daemon.setup.clone().without_env("HONGBAO_API_KEY")).failure("HONGBAO_API_KEY");
    daemon.terminate();
    balance(daemon.setup.clone()).failure("HONGBAO_BINARY");
}

#[test]
fn users_text_cannot_drive_the_terminal() {
    let daemon = Daemon::start();
    let greeting = "🧧\x1b[2J\u{9b}\r\nState  open\u{202e}";
    let envelope = daemon.fund_and_send(json!({"total": 1, "count": 1, "greeting": greeting}));
    let show = format!("show {}", envelope.text("id"));
    let [text, json] =
        ["", " --json"].map(|flag| run_line(&daemon, &(show.clone() + flag)).success());
    assert!(text.contains(r"🧧\u001b[2J\u009b\u000d\u000aState  open\u202e"), "{text}");
    assert!(!json.contains(['\x1b', '\u{9b}', '\u{202e}']), "{json}");
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["greeting"], greeting);
}

#[test]
fn a_reader_that_has_left_is_no_failure() {
    let daemon = Daemon::start();
    let (_, writer) = std::io::pipe().unwrap();
    let mut command = daemon.setup.command(&["balance", "alice"]);
    let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn a_sale_is_made_ordered_from_and_closed() {
    let daemon = Daemon::start();
    let sale = json_of(&daemon, "sale create 3 --per-user-limit 2 --hold-secs 600");
    let sale = sale.text("id");
    let first = json_of(&daemon, &format!("order place {sale} ann --quantity 2 --reference cart"));
    assert_eq!(json_of(&daemon, &format!("order show {sale}-1")), first);
    let extended = json_of(&daemon, &format!("order extend {sale}-1 --hold-secs 7200"));
    assert!(extended.text("expires_at") > first.text("expires_at"));
    prints(&daemon, &format!("order confirm {sale}-1"), &["State confirmed"]);
    prints(&daemon, &format!("order place {sale} bob"), &["State held"]);
    run_line(&daemon, &format!("order place {sale} cat")).failure("Try again in");
    prints(&daemon, &format!("sale show {sale}"), &["3: 0 available, 1 held, 2 sold"]);
    prints(&daemon, &format!("order cancel {sale}-2"), &["State cancelled"]);
    prints(&daemon, &format!("order list {sale} --state cancelled"), &["bob 1 cancelled"]);
    prints(&daemon, &format!("sale cancel {sale}"), &["State cancelled", "1 available"]);
}

#[test]
fn a_coupon_is_won_spent_and_refunded() {
    let daemon = Daemon::start();
    daemon.deposit("alice", 1_000);
    let template =
        json_of(&daemon, "coupon template --valid-secs 3600 --min-spend 5.00 --merchant shop");
    let envelope =
        json_of(&daemon, &format!("send alice 10.00 1 --coupon-template {}", template.text("id")));
    let share = json_of(&daemon, &format!("claim {} bob", envelope.text("id")));
    let redeem = format!("coupon redeem bob shop 40.00 --coupon {}", share.text("coupon"));
    prints(&daemon, &format!("{redeem} --dry-run"), &["Covered 10.00 CNY", "Due 30.00 CNY"]);
    let redemption = json_of(&daemon, &redeem);
    let id = redemption.text("id");
    prints(&daemon, &format!("coupon refund {id} 20.00"), &["Cash 15.00 CNY", ": 5.00 CNY"]);
    prints(&daemon, &format!("coupon redemption {id}"), &["Refunded 20.00 CNY"]);
    prints(&daemon, "coupon list bob", &["5.00 CNY 10.00 CNY"]);
}

#[test]
fn a_campaign_in_rounds_is_amended() {
    let daemon = Daemon::start();
    daemon.deposit("alice", 1_000);
    let now: Time = json_of(&daemon, "sale create 1").text("created_at").parse().unwrap();
    let [middle, end, later] = [1, 2, 3].map(|hours| now.plus_secs(hours * 3_600));
    let send = format!(
        "send alice 3.00 3 --prize 1.00x3 --round {now},{middle},2 --round {middle},{end},1 \
         --attempts 2 --max-wins 2 --max-wins-per-round 1 --metadata room=a=b"
    );
    let sent = json_of(&daemon, &send);
    let id = sent.text("id");
    let terms = ["In round 1", "Round 2: 1 shares", "Most in a round 1", "Metadata room=a=b"];
    prints(&daemon, &format!("show {id}"), &terms);

    let top_up = format!("amend {id} --add-total 4.00 --add-prize 2.00x2 --add-count 2 --key more");
    prints(&daemon, &top_up, &["2.00 CNY x 2 (2 left)", "Round 1: 4 shares"]);
    prints(&daemon, &top_up, &["already"]);
    assert_eq!(daemon.balance("alice"), 300);
    let rates = format!("amend {id} --win-rate 0.5 --release-per-sec 0.25 --expires-at {later}");
    prints(&daemon, &rates, &["Win rate 0.5", "0.25 a second", &format!("to {later}")]);
    prints(&daemon, &format!("amendments {id}"), &["add_total 4.00 CNY", "win_rate 0.5"]);
    run_line(&daemon, &format!("amend {id} --add-total 4")).failure("ambiguous");
}

#[test]
fn a_sale_is_amended_and_takes_its_stock_back() {
    let daemon = Daemon::start();
    let sale = json_of(&daemon, "sale create 9 --hold-secs-max 600 --metadata sku=7");
    let sale = sale.text("id");
    let amend = format!("sale amend {sale} --add-stock -3 --per-user-limit 3");
    prints(&daemon, &amend, &["6: 6 available", "Longest hold 600 s", "Metadata sku=7"]);
    prints(&daemon, &format!("amendments {sale}"), &["add_stock -3", "per_user_limit 3"]);

    json_of(&daemon, &format!("order place {sale} ann --quantity 3"));
    json_of(&daemon, &format!("order confirm {sale}-1"));
    prints(&daemon, &format!("order cancel {sale}-1 --if-state held"), &["State confirmed"]);
    prints(&daemon, &format!("order return {sale}-1 1"), &["Quantity 3", "Returned 1"]);

    for user in ["bob", "bot1", "bot2"] {
        json_of(&daemon, &format!("order place {sale} {user}"));
    }
    prints(&daemon, &format!("admin release-holds {sale} bob"), &["Holds released 1"]);
    let block = "admin block bot1 bot2 --release-holds";
    prints(&daemon, block, &["Users blocked 2", "Holds released 2"]);
    prints(&daemon, &format!("sale show {sale}"), &["6: 4 available, 0 held, 2 sold"]);
}

#[test]
fn a_coupon_is_held_given_back_and_spent() {
    let daemon = Daemon::start();
    daemon.deposit("alice", 1_000);
    let end = json_of(&daemon, "sale create 1").text("expires_at").to_owned();
    let template = format!("coupon template --valid-until {end} --single-use --max-per-checkout 1");
    let template = json_of(&daemon, &template);
    let terms = json!({"valid_until": end, "single_use": true, "max_per_checkout": 1});
    assert_eq!(template.clone().with(terms), template);
    let envelope =
        json_of(&daemon, &format!("send alice 10.00 1 --coupon-template {}", template.text("id")));
    let share = json_of(&daemon, &format!("claim {} bob", envelope.text("id")));
    let coupon = share.text("coupon");
    let hold = || {
        let line = format!("coupon redeem bob shop 7.00 --coupon {coupon} --hold-secs 600");
        json_of(&daemon, &line).text("id").to_owned()
    };

    let first = hold();
    prints(&daemon, &format!("coupon show {coupon}"), &["State held", &format!("Held by {first}")]);
    prints(&daemon, &format!("coupon cancel {first}"), &["State cancelled"]);
    let confirm = format!("coupon confirm {}", hold());
    prints(&daemon, &confirm, &["State confirmed", "3.00 CNY to its sponsor"]);
    prints(&daemon, "coupon list bob --state spent", &[coupon]);
}

#[test]
fn things_are_found_by_what_a_customer_quotes() {
    let daemon = Daemon::start();
    let template = json_of(&daemon, "coupon template --valid-secs 3600");
    let send = "send alice 10.00 2 --split equal --payment-id p1 --reference party";
    let envelope = json_of(&daemon, &format!("{send} --coupon-template {}", template.text("id")));
    let id = envelope.text("id");
    let share = json_of(&daemon, &format!("claim {id} bob"));
    let redeem = format!("coupon redeem bob shop 4.00 --coupon {}", share.text("coupon"));
    json_of(&daemon, &format!("{redeem} --reference bill"));
    let sale = json_of(&daemon, "sale create 3 --reference phones");
    let order = json_of(&daemon, &format!("order place {} bob", sale.text("id")));
    let count = |line| json_of(&daemon, line).array("items").len();
    eventually_eq(|| ["find orders bob", "find pending bob"].map(count), [1, 0]);

    for filter in ["--payment-id p1", "--reference party", "--state open --count-min 2"] {
        let row = format!("{id} open alice 10.00 CNY 1 of 2");
        prints(&daemon, &format!("find envelopes {filter}"), &[&row]);
    }
    run_line(&daemon, "find envelopes").failure("exactly one");
    prints(&daemon, "find sales --reference phones", &[sale.text("id"), "open 3 1 0"]);
    prints(&daemon, "find redemptions --reference bill", &["confirmed bob shop 4.00 CNY"]);
    prints(&daemon, "find orders bob", &[order.text("id"), "held"]);

    let start = envelope.text("created_at");
    prints(&daemon, &format!("summary alice --from {start}"), &["Sent 10.00 CNY (count 1)"]);
    prints(&daemon, "summary bob", &["Coupons 5.00 CNY (count 1)", "Times luckiest 0"]);
    prints(&daemon, &format!("history alice --from {start}"), &["send (external) -10.00 CNY"]);
    assert!(json_of(&daemon, &format!("history alice --to {start}")).array("items").is_empty());
}

#[test]
fn a_payout_fails_and_is_paid_and_the_statement_has_its_money() {
    let daemon = Daemon::start();
    let envelope = json_of(&daemon, "send alice 9.00 1 --payment-id p1");
    let share = json_of(&daemon, &format!("claim {} bob", envelope.text("id")));
    let share = share.text("id");
    prints(&daemon, &format!("payout report failed {share} --reason closed"), &["failed"]);
    prints(&daemon, "payout failed", &[&format!("{share} bob 9.00 CNY"), "closed"]);
    run_line(&daemon, &format!("payout report paid {share} nothing")).failure("1 of the reports");
    assert!(json_of(&daemon, "payout failed").array("items").is_empty());

    eventually_eq(|| json_of(&daemon, "statement").int("claimed"), 900);
    prints(&daemon, "statement --money external", &["Funded 9.00 CNY", "Claimed 9.00 CNY"]);
    prints(&daemon, "statement --money wallet", &["Funded 0.00 CNY"]);
}

#[test]
fn caps_take_an_offset_and_exempt_senders() {
    let daemon = Daemon::start();
    let caps = "admin caps --envelope-total 1.00 --utc-offset -03:30 --exempt-senders sponsor";
    prints(&daemon, caps, &["UTC -03:30", "Exempt senders sponsor"]);
    run_line(&daemon, "send alice 2.00 1 --payment-id p1").failure("limit_reached");
    json_of(&daemon, "send sponsor 2.00 1 --payment-id p2");
    json_of(&daemon, "admin caps --exempt-senders");
    run_line(&daemon, "send sponsor 2.00 1 --payment-id p3").failure("limit_reached");
}
