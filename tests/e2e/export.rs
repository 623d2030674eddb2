//! `hongbao export`, and the statement that its rows must sum to.

use std::{collections::BTreeMap, fs::File, io::Read};

use hongbao::domain::Time;
use hongbao_devdb::Process;

use crate::{
    amendments::{hundreds, paid_by, time},
    finding::{hold_settlement, ids},
    payouts::move_every_kind_of_money,
    support::*,
};

/// The cells, by the names of their columns.
type Row = BTreeMap<String, String>;

fn now(api: &Api) -> Time {
    time(&api.get("/v1/statement").expect(200), "to")
}

/// Waits until all that has happened so far is posted.
pub fn await_complete(api: &Api) {
    let path = format!("/v1/statement?to={}", Time(now(api).0 + 1));
    eventually("a complete statement", || api.get(&path).expect(200)["complete"] == true);
}

#[track_caller]
fn export(daemon: &Daemon, args: &[&str]) -> Vec<Row> {
    let text = daemon.run(&[&["export"], args].concat()).success();
    let text = text.strip_prefix('\u{feff}').expect("a byte order mark");
    assert!(text.starts_with("id,") && text.ends_with("\r\n"), "{text}");
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// Asserts that the rows hold the items' fields, none of which starts like a formula.
#[track_caller]
fn assert_rows_are(rows: &[Row], items: &[Value]) {
    assert_eq!(rows.len(), items.len());
    for (row, item) in rows.iter().zip(items) {
        for (name, value) in item.as_object().unwrap() {
            let text = match value {
                Value::Null => continue,
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            let cell = row.get(name).map(|cell| cell.trim_end_matches('\t'));
            assert_eq!(cell, Some(&*text), "`{name}` of {item}");
        }
    }
}

#[test]
fn the_rows_of_a_span_sum_to_its_statement_for_each_kind_of_money() {
    let set = Database::fresh();
    let daemon = Setup::fresh().env("HONGBAO_SETS", set.url()).start();
    move_every_kind_of_money(&daemon);
    let coupons = hundreds(900).with(json!({"coupon_template": daemon.template(json!({}))}));
    let envelopes = [
        daemon.fund_and_send(json!({"total": 77_777, "count": 900})),
        daemon.send(json!({"total": 55_555, "count": 900}).with(paid_by("cash"))).expect(201),
        daemon.send(coupons.with(paid_by("coupons"))).expect(201),
    ];
    // These claims are posted after entries of later seconds, on both sides of each border.
    let settlement = hold_settlement(&set);
    let borders = [0, 400].map(|first| {
        envelopes.iter().for_each(|it| _ = daemon.claim_many(it, first..first + 399));
        let shares = envelopes.each_ref().map(|it| daemon.claim(it, &format!("late{first}")).ok());
        let border = time(&shares[1], "claimed_at");
        eventually("a later second", || now(&daemon).0 > border.0 + 1_000);
        daemon.fund_and_send(hundreds(1));
        border
    });
    envelopes.iter().for_each(|envelope| _ = daemon.cancel(envelope).expect(200));
    drop(settlement);
    await_complete(&daemon);
    let mut entries = daemon.list("/v1/events?limit=1000");
    entries.retain(|event| event["kind"] != "envelope_finished");
    assert!(!entries.is_sorted_by_key(|entry| time(entry, "at")));

    let ([a, b], end) = (borders, Time(now(&daemon).0 + 1));
    for (from, to) in [(Time(0), a), (a, b), (Time(a.0 + 1), Time(b.0 + 1)), (b, end)] {
        let mut whole = [0; 3];
        for money in ["wallet", "external", "coupons", ""] {
            let span = [from, to].map(|it| it.to_string());
            let mut args = vec!["entries", "--from", &span[0], "--to", &span[1]];
            let mut path = format!("/v1/statement?from={from}&to={to}");
            if !money.is_empty() {
                args.extend(["--money", money]);
                path += &format!("&money={money}");
            }
            let (rows, statement) = (export(&daemon, &args), daemon.get(&path).expect(200));
            let is_wanted = |it: &&Value| {
                (from..to).contains(&time(it, "at")) && (money.is_empty() || it["money"] == money)
            };
            assert_rows_are(&rows, &Vec::from_iter(entries.iter().filter(is_wanted).cloned()));
            let sums = ["send", "claim", "refund"].map(|kind| {
                let rows = rows.iter().filter(|row| row["kind"] == kind);
                rows.map(|row| row["amount"].parse::<i64>().unwrap()).sum::<i64>()
            });
            let [funded, claimed, refunded] =
                ["funded", "claimed", "refunded"].map(|it| statement.int(it));
            assert_eq!(sums, [-funded, claimed, refunded], "{path}");
            assert_eq!(
                statement.int("opening") - sums.iter().sum::<i64>(),
                statement.int("closing")
            );
            match money {
                "" => assert_eq!(sums, whole, "{path}"),
                _ => whole = [0, 1, 2].map(|n| whole[n] + sums[n]),
            }
        }
    }
    let funded =
        |money| daemon.get(&format!("/v1/statement?money={money}")).expect(200).int("funded");
    assert_eq!(["wallet", "external", "coupons"].map(funded), [78_177, 55_955, 90_600]);
    for entry in &entries {
        match entry.text("kind") {
            "deposit" | "withdrawal" => assert_eq!(entry["money"], "wallet"),
            "send" | "claim" | "refund" => {}
            _ => assert_eq!(entry["money"], "coupons"),
        }
    }
    let late = entries.iter().filter(|it| it["user"] == "late0" && time(it, "at") >= a);
    assert_eq!(
        ids(late.rev()),
        ids(&daemon.list(&format!("/v1/users/late0/entries?from={a}&to={b}")))
    );
    daemon.get("/v1/statement?money=gold").invalid("money");
    daemon.run(&["audit"]).success();
}

#[test]
fn a_spreadsheet_reads_every_text_as_text() {
    let daemon = Daemon::start();
    let cells = [
        ("小明🧧", "小明🧧"),
        ("4200001234202701091234567890", "4200001234202701091234567890\t"),
        ("007", "007\t"),
        (".5", ".5\t"),
        ("1e5", "1e5\t"),
        ("=1+1", "'=1+1"),
        (" =1+1", "' =1+1"),
        ("＝1+1", "'＝1+1"),
        ("+8613800138000", "'+8613800138000"),
        ("-2+3", "'-2+3"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("'quoted", "''quoted"),
        ("=\"a\",b", "'=\"a\",b"),
        ("say \"hi\", \\ok", "say \"hi\", \\ok"),
        ("null", "null"),
        ("two\r\nlines\n", "two\r\nlines\n"),
        ("\t=1+1", "'\t=1+1"),
        ("\r\n=1+1", "'\r\n=1+1"),
    ];
    // A user's id cannot have control characters.
    let as_user = |text: &'static str| match text.trim_end_matches('\t').contains(char::is_control)
    {
        true => "bob",
        false => text,
    };
    for (text, _) in cells {
        let terms = json!({"sender": as_user(text), "reference": text, "payment_id": text});
        daemon.claim(&daemon.send(hundreds(2).with(terms)).expect(201), as_user(text)).ok();
    }
    await_complete(&daemon);
    let rows = export(&daemon, &["entries"]);
    let of_kind = |kind| Vec::from_iter(rows.iter().filter(|row| row["kind"] == kind));
    assert_eq!(rows.len(), 2 * cells.len());
    for (send, (_, cell)) in of_kind("send").into_iter().zip(cells) {
        let claim =
            of_kind("claim").into_iter().find(|it| it["envelope"] == send["envelope"]).unwrap();
        assert_eq!([&send["user"], &claim["user"], &claim["sender"]], [as_user(cell); 3]);
        assert_eq!(
            [&send["reference"], &send["payment_id"], &claim["envelope_reference"]],
            [cell; 3]
        );
        assert_eq!([&send["amount"], &claim["amount"], &claim["coupon"]], ["-200", "100", ""]);
        assert!(claim["id"].ends_with('\t') && claim["envelope"].ends_with('\t'), "{claim:?}");
        claim["at"].parse::<Time>().unwrap();
    }
}

#[test]
fn shares_and_orders_are_exported_whole_and_a_reader_may_stop_early() {
    let daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 900_000, "count": 9_000, "parts": 3}));
    let shares = ["shares", envelope.text("id")];
    assert!(export(&daemon, &shares).is_empty());
    daemon.claim_many(&envelope, 0..8_500);
    let rows = export(&daemon, &shares);
    assert_eq!(rows.len(), 8_500);
    assert_rows_are(&rows, &daemon.shares(&envelope));

    let (sale, api) = (daemon.open_sale(json!({"stock": 2_000})), &daemon.api);
    let orders = at_once(25, |thread| {
        let order =
            |n| json!({"user": format!("买家{thread}-{n}"), "reference": format!("cart {n}")});
        Vec::from_iter((0..41).map(|n| api.order_with(&sale, &fresh_key(), order(n)).ok()))
    });
    daemon.amend(&orders[3][3], "confirm").expect(200);
    let rows = export(&daemon, &["orders", sale.text("id")]);
    assert_eq!(rows.len(), 1_025);
    assert_rows_are(&rows, &daemon.list(&sale_path(&sale, "/orders?limit=1000")));

    for args in [["export", "shares", sale.text("id")], ["export", "orders", envelope.text("id")]] {
        let refused = daemon.run(&args);
        assert_eq!(refused.stdout, "");
        refused.failure("not_found");
    }

    // The export is far larger than a pipe holds, so it is still writing when the reader leaves.
    let errors = daemon.setup.file("errors", "");
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut command = daemon.setup.command(&["export", "shares", envelope.text("id")]);
    command.stdout(writer).stderr(File::create(&errors).unwrap());
    let mut process = Process::spawn(command).unwrap();
    reader.read_exact(&mut [0; 100]).unwrap();
    drop(reader);
    assert!(process.wait(PATIENCE).unwrap().success());
    assert_eq!(std::fs::read_to_string(errors).unwrap(), "");
    daemon.run(&["audit"]).success();
}
