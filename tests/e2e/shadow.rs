//! Rehearsal: a shadow key's traffic runs on the same daemon, and never meets the real money.

use crate::support::*;

const SHADOW_KEY: &str = "shadow-key-3Hs8Lq1Vz6Xn0Tb4";

fn settings(shadow_url: &str) -> String {
    format!(
        "shadow_mysql_url = '{shadow_url}'\n\
         [[api_keys]]\nname = 'rehearsal'\nkey = '{SHADOW_KEY}'\nshadow = true\n\
         scopes = ['read', 'claim', 'send', 'funds']\n"
    )
}

#[test]
fn shadow_ids_tokens_events_and_money_stay_apart_from_the_real_ones() {
    let shadow_db = Database::fresh();
    let real = Setup::fresh().config(&settings(&shadow_db.url())).start();
    let shadow = real.with_key(SHADOW_KEY);
    let terms = json!({"total": 30, "count": 3, "split": "equal"});
    let (true_envelope, rehearsed) =
        (real.fund_and_send(terms.clone()), shadow.fund_and_send(terms));
    assert_ne!(true_envelope["id"], rehearsed["id"]);

    real.claim(&rehearsed, "bob").refused(403, "bad_token");
    shadow.claim(&true_envelope, "bob").refused(403, "bad_token");
    real.cancel(&rehearsed).refused(404, "not_found");
    shadow.cancel(&true_envelope).refused(404, "not_found");
    shadow.claim(&rehearsed, "bob").ok();
    shadow.await_balance("bob", 10);
    assert_eq!(real.balance("bob"), 0);
    assert_eq!(real.get("/v1/events").expect(200).array("items").len(), 2);

    let bench = ["bench", "hot", "--seconds", "1", "--json"];
    real.run(&bench).failure("bench");
    let rehearsal = real.setup.clone().env("HONGBAO_API_KEY", SHADOW_KEY);
    assert_eq!(rehearsal.run(&bench).json()["verified"], true);
    real.db().await_folded();
    assert_eq!(real.db().int("SELECT COUNT(*) FROM wallets"), 1);
}

#[test]
fn a_real_database_cannot_be_a_shadow_one_nor_the_reverse() {
    let (real, other, shadow_db) = (Setup::fresh(), Setup::fresh(), Database::fresh());
    real.clone().config(&settings(&shadow_db.url())).run(&["migrate"]).success();
    real.clone().config(&settings(&real.db.url())).run(&["migrate"]).failure("holds real money");
    other.clone().config(&settings(&real.db.url())).run(&["migrate"]).failure("holds real money");
    let mistaken = other.env("HONGBAO_MYSQL_URL", shadow_db.url()).with_free_addresses();
    mistaken.run(&["serve"]).failure("is a shadow database");
}
