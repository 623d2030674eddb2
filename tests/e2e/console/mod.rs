//! The console, in Chromium.

mod amend;
mod browser;
mod outages;
mod search;

use self::browser::Browser;
use crate::{dev::Dev, support::*};

const GREETING: &str = r"🧧 it's \ </script><img src=x onerror=alert(1)>";
const USER: &str = "<b>马/'x?#%&</b>";

fn signed_in(daemon: &Daemon) -> Browser {
    let mut browser = Browser::start("en-GB");
    browser.open(&format!("http://{}/#key={API_KEY}", daemon.admin.address));
    browser.see("#sets", "SET 0");
    browser
}

#[track_caller]
fn look_up(browser: &mut Browser, query: &str, expected: &str) {
    browser.fill("#query", query);
    browser.click("#search button");
    browser.see("#found", expected);
}

/// Presses a button that asks first, and agrees.
#[track_caller]
fn confirm(browser: &mut Browser, css: &str, question: &str) {
    browser.click(css);
    browser.see("#confirm", question);
    browser.click("#confirm .action");
}

#[test]
fn only_the_empty_page_needs_no_key_and_only_dev_has_a_demo() {
    let reader = "[[api_keys]]\nname = 'reader'\nkey = 'sesame'\nscopes = ['read']\n";
    let daemon = Setup::fresh().config(reader).start();
    let page = daemon.admin.without_key().get("/");
    let policy = page.header("content-security-policy").unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    daemon.admin.without_key().get("/console/status").refused(401, "unauthorized");
    daemon.admin.get("/console/absent.js").refused(404, "not_found");
    let deposit = daemon.admin.create("/demo/users/alice/deposits", json!({"amount": 1}));
    deposit.refused(404, "not_found");

    let (mut browser, origin) =
        (Browser::start("zh-CN"), format!("http://{}/", daemon.admin.address));
    browser.open(&origin);
    browser.see("#sign-in", "控制台");
    browser.click("#language");
    browser.open(&origin);
    for (key, problem) in
        [("wrong", "no such key"), ("sesame", "admin scope"), ("密", "no such key")]
    {
        browser.fill("#key", key);
        browser.click("#sign-in button");
        browser.see("#sign-in .problem", problem);
        assert_eq!(browser.text("main"), "");
    }
    browser.fill("#key", &format!(" {API_KEY} "));
    browser.click("#sign-in button");
    browser.see("#sets", "SET 0");
    assert_eq!(browser.text("#demo"), "");
    browser.click("#language");
    browser.see("#sets", "正常");
    browser.click("#sign-out");
    browser.wait("sessionStorage.length === 0 && !$('main')?.checkVisibility()");

    assert!(browser.requested.iter().any(|url| url.ends_with("/metrics")));
    for url in browser.requested.iter().filter(|url| url.starts_with("http")) {
        assert!(url.starts_with(&origin) && !url.contains(API_KEY), "{url}");
    }
    assert!(!daemon.log().contains(API_KEY));
}

#[test]
fn an_operator_looks_things_up_and_works_the_switches() {
    let daemon = Daemon::start();
    let terms = json!({"total": 250_000, "count": 25, "split": "equal", "greeting": GREETING});
    let envelope = daemon.fund_and_send(terms);
    daemon.claim_many(&envelope, 0..21);
    daemon.claim(&envelope, USER).ok();
    daemon.await_balance(USER, 10_000);
    let sale = daemon.open_sale(json!({"stock": 1_500}));
    let order = daemon.order(&sale, USER).ok();
    let browser = &mut signed_in(&daemon);

    look_up(browser, &format!(" {} ", envelope.text("id")), "¥2,500.00 (25)");
    assert_eq!(browser.text("#found dd.greeting"), GREETING);
    assert!(!browser.text("#found").contains(envelope.text("token")));
    browser.click("#found .next");
    browser.see("#found tbody tr:nth-child(2)", USER);
    browser.resize(320);
    browser.wait("document.documentElement.scrollWidth <= innerWidth");
    confirm(browser, "#found .freeze", envelope.text("id"));
    browser.see("#found .heading", "Frozen");
    daemon.claim(&envelope, "bob").refused(409, "frozen");
    browser.click("#found .thaw");
    browser.see("#found .heading", "Open");
    daemon.claim(&envelope, "bob").ok();

    look_up(browser, sale.text("id"), "1,499");
    confirm(browser, "#found .freeze", sale.text("id"));
    browser.see("#found .heading", "Frozen");
    daemon.order(&sale, "bob").refused(409, "frozen");
    look_up(browser, order.text("id"), &format!("Order {}\nHeld", order.text("id")));
    browser.click("#found a.user");
    browser.see("#found dd.balance", "¥100.00");
    confirm(browser, "#found .block", USER);
    browser.see("#blocks", USER);
    daemon.claim(&envelope, USER).refused(403, "blocked");
    browser.click("#found .unblock");
    browser.see("#found .block", "Block");
    browser.see("#blocks", "None");
    daemon.claim(&envelope, USER).ok();

    daemon.deposit("123456789012345678", 7);
    look_up(browser, "123456789012345678", "Balance\n¥0.07");
    look_up(browser, ".", "Use the command line");
    look_up(browser, &"x".repeat(65), "Nothing is known");

    let settings = || daemon.admin.get("/v1/admin/settings").ok();
    browser.click("#switch-sends");
    browser.click("#confirm button");
    confirm(browser, "#switch-claims", "claims, peeks and new orders");
    browser.see("#classes", "Paused");
    assert_eq!(settings()["paused"], json!({"claims": true, "sends": false, "lists": false}));
    // The focus is still on the switch.
    browser.press("Enter");
    browser.wait("$('#switch-claims').ariaChecked === 'true'");
    daemon.claim(&envelope, "carol").ok();

    browser.fill("#daily_total", "1,000");
    browser.click("#caps button");
    browser.see("#caps .problem", "no separators");
    browser.fill("#daily_total", "１９。９");
    browser.click("#caps button");
    let caps = json!({"envelope_total": null, "daily_total": 1_990, "daily_count": null});
    eventually_eq(|| settings()["caps"].clone(), caps);

    // A total past 2^53, in currencies with no decimal places and with three.
    let amounts = "import('./console/format.js').then(({setCurrency, money, parseMoney}) => \
        [['JPY', 0], ['KWD', 3]].flatMap(([code, exponent]) => \
            (setCurrency({code, exponent}), [money(9007199254740993n), parseMoney('15')])))";
    let expected = json!(["¥9,007,199,254,740,993", 15, "KWD\u{a0}9,007,199,254,740.993", 15_000]);
    assert_eq!(browser.eval(amounts), expected);
}

#[test]
fn the_panels_follow_the_traffic_and_the_daemon() {
    let mut daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 100, "count": 20}));
    let browser = &mut signed_in(&daemon);
    let is_positive = |css| format!("parseFloat($('{css} b').innerText) > 0");
    for sign in [
        is_positive("#rate .served"),
        is_positive("#rate .refused"),
        is_positive("#latency .p99"),
        "$('#rate .served.line').getBBox().width > 0".into(),
        format!("$('#hot-spots').innerText.includes('{}')", envelope.text("id")),
    ] {
        eventually(&sign, || {
            daemon.claim_many(&envelope, 0..200);
            browser.eval(&sign) == true
        });
    }
    let median = "quantile(0.5, [[1, 2], [3, 10], [Infinity, 12]])";
    let script = format!("import('./console/metrics.js').then(({{quantile}}) => {median})");
    assert_eq!(browser.eval(&script), 2);

    daemon.kill();
    browser.see("#status", "No answer");
    daemon.restart();
    browser.see("#status", "Live");
    browser.wait("$('#rate .served b').innerText === '0'");
}

#[test]
fn the_link_that_dev_prints_leads_a_newcomer_to_the_luckiest() {
    let cwd = scratch_dir();
    let dev = Dev::start(cwd.path());
    let link = dev.greeting.split_whitespace().find(|word| word.contains("/#key=")).unwrap();
    let admin = Api::new(link.split('/').nth(2).unwrap(), "wrong");
    let deposit = admin.create("/demo/users/alice/deposits", json!({"amount": 1}));
    deposit.refused(401, "unauthorized");

    let browser = &mut Browser::start("en-US");
    browser.open(link);
    assert_eq!(browser.eval("location.hash"), "");
    browser.fill("#total", "0.07");
    browser.click("#send button");
    browser.see("#send .problem", "8 shares need at least ¥0.08");
    browser.fill("#total", "66.6");
    let operate = |path| dev.api.post(&format!("/v1/admin/{path}"), json!({})).ok();
    operate("users/alice/block");
    browser.click("#send button");
    browser.see("#send .problem", "The user is blocked");
    assert!(dev.api.entries("alice").is_empty());
    operate("users/alice/unblock");
    browser.fill("#people", "30");
    browser.fill("#greeting", GREETING);
    browser.click("#send button");
    browser.see("#story", "exactly ¥66.60");
    assert_eq!(browser.text("#tally"), "8 won\n22 too late");

    let envelope = dev.api.show(&json!({"id": browser.text("#sent")}));
    assert_eq!((envelope.text("greeting"), envelope.int("total")), (GREETING, 6_660));
    let (user, amount) = (envelope["luckiest"].text("user"), envelope["luckiest"].int("amount"));
    let shown = format!("{user}\nLuckiest\n¥{}.{:02}", amount / 100, amount % 100);
    assert_eq!(browser.text("#shares .luckiest"), shown);
    dev.api.await_balance(user, amount);
    browser.resize(320);
    browser.wait("document.documentElement.scrollWidth <= innerWidth");
}
