//! Reading an envelope's or a sale's terms in the console, and amending them.

use jiff::{SignedDuration, Timestamp};

use super::{Browser, GREETING, USER, confirm, look_up, signed_in};
use crate::support::*;

const REVIEW: &str = ".amend button";

fn type_in(browser: &mut Browser, field: &str, text: &str) {
    browser.fill(&format!(".amend [name={field}]"), text);
}

#[test]
fn an_operator_reads_a_rain_and_amends_it_with_the_keyboard() {
    let daemon = Daemon::start();
    let now = Timestamp::now();
    let hour = |hours| format!("{:.0}", now + SignedDuration::from_hours(hours));
    let round = |from, to| json!({"starts_at": hour(from), "ends_at": hour(to), "count": 5});
    let rain = daemon.fund_and_send(json!({
        "total": 1_000, "count": 10, "split": "prizes", "prizes": [{"amount": 100, "count": 10}],
        "rounds": [round(0, 1), round(2, 3)], "win_rate": 1, "metadata": {USER: GREETING},
    }));
    daemon.claim(&rain, "bob").ok();
    daemon.deposit(rain.text("sender"), 1_776);
    let browser = &mut signed_in(&daemon);
    browser.set_time_zone("Asia/Shanghai");
    browser.resize(1_280);

    look_up(browser, rain.text("id"), "Asia/Shanghai");
    assert_eq!(browser.text(".prizes tbody").trim(), "¥1.00\t10\t9");
    assert_eq!(browser.text(".metadata tbody").trim(), format!("{USER}\t{GREETING}"));
    assert!(browser.text(".rounds tbody tr:first-child").contains("Running"));
    assert!(browser.text(".rounds tbody tr:last-child").starts_with('2'));
    assert_eq!(browser.text(".rounds tbody").matches("Running").count(), 1);
    browser.click(REVIEW);
    browser.see(".amend .problem", "at least one change");
    type_in(browser, "add_prizes", "8.88");
    browser.press("Enter");
    browser.see(".amend .problem", "such as 8.88x10");

    let day = (now + SignedDuration::from_hours(72)).strftime("%F").to_string();
    browser.eval(&format!("$('.amend [name=expires_at]').value = '{day}T20:30'"));
    type_in(browser, "add_prizes", "8.88x2");
    type_in(browser, "win_rate", "0.125");
    type_in(browser, "reference", USER);
    browser.press("Enter");
    for line in ["Top-up: ¥17.76", "¥8.88 × 2", "Win rate: 1 → 0.125", "20:30:00 GMT+8", USER]
    {
        browser.see("#confirm", line);
    }
    browser.press("Escape");
    browser.wait("!$('#confirm').open && !$('.amend button').ariaDisabled");
    assert_eq!(daemon.show(&rain).int("total"), 1_000);
    browser.press("Enter");
    browser.see("#confirm", "Top-up");
    browser.press("Tab");
    browser.press("Enter");

    browser.see("#found dd.total", "¥27.76 (12)");
    let amended = daemon.show(&rain);
    assert_eq!((amended.int("amendments"), &amended["win_rate"]), (1, &json!(0.125)));
    assert_eq!(amended.text("expires_at"), format!("{day}T12:30:00.000Z"));
    let list = daemon.get(&format!("/v1/envelopes/{}/amendments", rain.text("id"))).ok();
    for text in [list["items"][0].text("key_name"), "Top-up: ¥17.76", USER] {
        browser.see(".amendments", text);
    }
    browser.click("#language");
    browser.see(".amendments", "追加金额：¥17.76");
    type_in(browser, "add_prizes", "1x1");
    confirm(browser, REVIEW, "追加金额：¥1.00");
    browser.see(".amend .problem", "修改被拒绝。余额不足。");
    browser.resize(320);
    browser.wait("document.documentElement.scrollWidth <= innerWidth");
}

#[test]
fn a_top_up_whose_answer_is_lost_is_made_once_even_after_a_reload() {
    let daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 100, "count": 2}));
    daemon.deposit(envelope.text("sender"), 1_000);
    let browser = &mut signed_in(&daemon);
    let top_up = |browser: &mut Browser| {
        type_in(browser, "add_total", "2.5");
        type_in(browser, "add_count", "3");
        confirm(browser, REVIEW, "Top-up: ¥2.50");
    };
    look_up(browser, envelope.text("id"), "¥1.00 (2)");

    // The daemon makes the amendment, but the answer is lost and the console's patience runs out.
    browser.eval(
        "const send = fetch; let clock = 0; Date.now = () => clock; \
         window.fetch = async (path, options) => { \
             const response = await send(path, options); \
             if (response.status !== 201) return response; \
             clock += 60000; \
             throw new Error('lost'); \
         }",
    );
    top_up(browser);
    browser.see(".amend", "may or may not have been made");
    assert_eq!(daemon.show(&envelope).int("total"), 350);
    browser.open(&format!("http://{}/#id={}", daemon.admin.address, envelope.text("id")));
    browser.see(".amend .doubt", "Top-up: ¥2.50");
    assert_eq!(browser.text(".amend .fields"), "");
    browser.click(REVIEW);
    browser.see(REVIEW, "Review");
    assert_eq!(daemon.show(&envelope).int("total"), 350);

    // The same changes, confirmed again, are a new amendment.
    top_up(browser);
    browser.see("#found dd.total", "¥6.00 (8)");
}

#[test]
fn a_sale_shows_its_returns_and_only_a_key_that_may_send_amends_it() {
    let watcher = "[[api_keys]]\nname = 'watcher'\nkey = 'sesame'\nscopes = ['admin']\n";
    let daemon = Setup::fresh().config(watcher).start();
    let sale = daemon.open_sale(json!({"stock": 1_000, "metadata": {"sku": "tea"}}));
    let order = daemon.order(&sale, USER).ok();
    let path = format!("/v1/sales/{}/orders/{}", sale.text("id"), order.text("id"));
    daemon.create(&format!("{path}/confirm"), json!({})).ok();
    daemon.create(&format!("{path}/returns"), json!({"quantity": 1})).ok();
    let browser = &mut signed_in(&daemon);

    look_up(browser, order.text("id"), "Returned\n1");
    look_up(browser, sale.text("id"), "sku\ttea");
    browser.see("#found tbody", &format!("{USER}\t1\t1"));
    type_in(browser, "add_stock", "-50");
    type_in(browser, "per_user_limit", "3");
    confirm(browser, REVIEW, "Change in stock: -50\nLimit per user: 1 → 3");
    browser.see("#found dd.stock", "950");
    browser.see(".amendments", "Change in stock: -50");

    browser.open(&format!("http://{}/#key=sesame", daemon.admin.address));
    look_up(browser, sale.text("id"), "Change in stock: -50");
    type_in(browser, "add_stock", "200");
    confirm(browser, REVIEW, "+200");
    browser.see(".amend .problem", "needs the send scope");
    assert_eq!(daemon.get(&format!("/v1/sales/{}", sale.text("id"))).ok().int("stock"), 950);
}
