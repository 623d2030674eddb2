//! Finding each kind of thing with the console's search box.

use super::{Browser, USER, confirm, look_up, signed_in};
use crate::support::*;

#[track_caller]
fn assert_fits(browser: &mut Browser) {
    browser.wait("document.documentElement.scrollWidth <= document.documentElement.clientWidth");
}

#[test]
fn a_payment_leads_to_its_shares_their_payouts_and_its_refund() {
    let daemon = Daemon::start();
    let terms = json!({"total": 900, "count": 3, "split": "equal", "reference": USER});
    let envelope = daemon.send(terms.with(json!({"payment_id": "wx 42&"}))).expect(201);
    let share = daemon.claim(&envelope, "bob").ok();
    daemon.cancel(&envelope).ok();
    let report = |state| {
        let items = json!([{"id": share["id"], "state": state, "reason": "card <closed>"}]);
        daemon.post("/v1/payouts", json!({"items": items})).ok()
    };
    let browser = &mut signed_in(&daemon);
    browser.resize(320);

    look_up(browser, "wx 42&", &format!("Envelope {}\nCancelled", envelope.text("id")));
    browser.see(".refunds", "Refund\t¥6.00\tPosted, not delivered");
    assert_fits(browser);
    browser.click(".share_list a.id");
    browser.see("dd.whereabouts", "Posted, not delivered");
    report("failed");
    browser.see("dd.whereabouts", "Payout failed card <closed>");
    browser.see("#failed-payouts", "bob\t¥3.00\tcard <closed>");
    browser.click("#found dd.user a");
    browser.see(".entries", "Claim\t¥3.00\tPayout failed");
    browser.see("dd.received", "¥3.00 (1)");
    assert_fits(browser);
    report("paid");
    browser.see(".entries", "Paid out");
    browser.see("#failed-payouts", "None");
    look_up(browser, &format!("{}-refund", envelope.text("id")), "Refunded\n¥6.00");

    let twin = daemon.fund_and_send(terms);
    let sale = daemon.open_sale(json!({"stock": 7, "reference": USER}));
    look_up(browser, USER, &format!("Sale {}", sale.text("id")));
    let shared = browser.eval("location.href");
    browser.open(shared.as_str().unwrap());
    for found in [&envelope, &twin] {
        browser.see(".envelopes_by_reference", found.text("id"));
    }
}

#[test]
fn a_coupon_leads_to_its_terms_and_a_redemption_to_its_coupons() {
    let daemon = Daemon::start();
    let template = daemon.template(json!({"min_spend": 1_000, "merchants": ["shop"]}));
    let coupon = daemon.win_coupons("bob", &template, 2_000, 1).remove(0);
    daemon.await_coupons("bob", &[2_000]);
    let redemption = daemon.redeem(json!({"amount": 1_500, "reference": "bill-7"})).ok();
    let order = daemon.order(&daemon.open_sale(json!({"stock": 1})), "bob").ok();
    let browser = &mut signed_in(&daemon);

    look_up(browser, coupon.as_str().unwrap(), "Remaining\n¥5.00");
    browser.see(".coupon_terms", "Minimum spend\n¥10.00\nMerchants\nshop");
    browser.click("#found dd.envelope a");
    browser.see("article.envelope .coupon_terms", "¥10.00");
    look_up(browser, template.as_str().unwrap(), "Valid for\n3,600 s");
    look_up(browser, redemption.text("id"), "Paid by coupons\n¥15.00");
    look_up(browser, "bob", "Coupons won\n¥20.00 (1)");
    browser.see("#found .coupons", "¥20.00\t¥5.00\tAvailable");
    browser.see("#found .orders", order.text("id"));
    browser.click("#found .coupons a[href*=spent]");
    browser.see("#found .coupons", "None");
    look_up(browser, "bill-7", &format!("Redemption {}", redemption.text("id")));
    browser.see("#found .coupons", coupon.as_str().unwrap());
    browser.click("#language");
    browser.see("#found", "券抵扣\n¥15.00");
}

#[test]
fn one_user_is_found_in_a_crowd_and_back_returns_to_the_place() {
    let daemon = Daemon::start();
    let campaign = daemon.fund_and_send(json!({"total": 9_000, "count": 900, "parts": 4}));
    let shares = daemon.claim_many(&campaign, 0..100);
    let share = shares.iter().find(|share| share["part"] == 3).unwrap();
    let sale = daemon.open_sale(json!({"stock": 9}));
    let [_, order] = ["bob", USER].map(|user| daemon.order(&sale, user).ok());
    let browser = &mut signed_in(&daemon);
    let find_holder = |browser: &mut Browser, user| {
        browser.fill(".holder input", user);
        browser.press("Enter");
        browser.wait("$('#found tbody').rows.length === 1");
    };

    look_up(browser, share.text("id"), "In the wallet");
    assert_eq!(browser.text("#found dd.user"), share.text("user"));
    look_up(browser, campaign.text("id"), "Parts\n4");
    browser.click("#found .next");
    browser.see("#found .first", "First page");
    let page = browser.text(".share_list tbody");
    let user = browser.text(".share_list tr:last-child a.user");
    browser.click(".share_list tr:last-child a.user");
    browser.see("#found h2", &format!("User {user}"));
    browser.eval("history.back()");
    eventually_eq(|| browser.text(".share_list tbody"), page);
    assert_eq!(browser.text(":focus"), user);

    find_holder(browser, share.text("user"));
    browser.see(".share_list", share.text("id"));
    browser.see(".share_list", "In the wallet");
    browser.wait("document.activeElement.name === 'holder'");
    look_up(browser, sale.text("id"), "bob");
    find_holder(browser, USER);
    browser.see("#found .orders", order.text("id"));
}

#[test]
fn a_name_with_a_space_is_told_apart_and_every_list_follows_changes_made_elsewhere() {
    let daemon = Daemon::start();
    daemon.deposit("li", 5);
    let open = daemon.fund_and_send(json!({"total": 5, "count": 1}));
    let later = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
    let sale = daemon.open_sale(json!({"stock": 1, "starts_at": format!("{later:.0}")}));
    let operate = |path: &str| daemon.admin.post(&format!("/v1/admin/{path}"), json!({})).ok();
    let browser = &mut signed_in(&daemon);

    look_up(browser, "nobody", "Nothing is known");
    look_up(browser, "li ", "Balance\n¥0.05");
    browser.open(&format!("http://{}/#user=li+", daemon.admin.address));
    browser.see("#found", "Nothing is known of this user");
    confirm(browser, "#found .block", "not the same user as li");
    browser.wait("$('#blocks mark').textContent === ' '");
    browser.see(":focus", "Unblock");

    operate("users/li%20/unblock");
    operate("users/wang/block");
    browser.see("#blocks", "wang");
    browser.see("#found .block", "Block");
    browser.see("#scheduled", sale.text("id"));
    browser.see("#open", open.text("id"));
    operate(&format!("envelopes/{}/freeze", open.text("id")));
    browser.see("#frozen", open.text("id"));
    operate(&format!("envelopes/{}/thaw", open.text("id")));
    browser.see("#frozen", "None");
}
