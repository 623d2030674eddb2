//! The records that format 1 did not have. Their users appear nowhere else in the deployment.

use super::Maker;
use crate::support::*;

impl Maker<'_> {
    /// Its claim is the seventh event, which the webhook's cursor will be moved over.
    pub(super) fn share_to_skip(&mut self) {
        let paid = self.send(json!({"total": 6, "count": 1, "payment_id": "pay-skipped"}));
        self.claims(&paid, &["hana"]);
        self.open["skipped"] = format!("{}-1", paid.text("id")).into();
        self.settle();
    }

    pub(super) fn later_features(&mut self) {
        self.top_ups_and_payouts();
        self.rounds();
        self.returns();
        self.coupon_holds();
    }

    fn top_ups_and_payouts(&mut self) {
        let top_up =
            |payment: &str| json!({"add_total": 20, "add_count": 2, "payment_id": payment});
        let terms = json!({"total": 30, "count": 3, "split": "equal", "payment_id": "pay-5"});
        let ended = self.send(terms);
        self.keyed(&amendments_path(&ended), top_up("pay-6"));
        self.claims(&ended, &["ivy", "gus"]);
        assert_eq!(self.daemon.cancel(&ended).expect(200)["refunded"], 30);
        self.daemon.create(&amendments_path(&ended), top_up("pay-7")).refused(409, "cancelled");
        self.settle();
        self.read(&amendments_path(&ended));

        let id = |end: &str| format!("{}-{end}", ended.text("id"));
        let items = json!([
            {"id": id("1"), "state": "paid"},
            {"id": id("2"), "state": "failed", "reason": "account closed"},
            {"id": id("top-up-1-refund"), "state": "failed"},
        ]);
        let reported = self.daemon.post("/v1/payouts", json!({"items": items})).expect(200);
        assert!(reported.array("results").iter().all(|it| it["code"].is_null()), "{reported}");
        self.read("/v1/payouts?state=failed");
        self.read("/v1/users/ivy/entries");

        let campaign = self.send(json!({"total": 40, "count": 4, "parts": 2}));
        let changes =
            json!({"add_total": 20, "add_count": 2, "expires_at": "2025-01-30T00:00:00Z"});
        self.keyed(&amendments_path(&campaign), changes);
        // One user of each part, so that both have the new terms.
        for part in 0..2 {
            let mut names = (0..).map(|n| format!("v{n}"));
            let user = names.find(|it| it.parse::<super::UserId>().unwrap().part(2) == part);
            self.claims(&campaign, &[&user.unwrap()]);
        }
        self.open["amended"] = campaign;
    }

    /// The first round leaves a share to the second, which starts before the dump is made.
    fn rounds(&mut self) {
        let round = |from: u8, to: u8, count: u8| {
            let [starts_at, ends_at] = [from, to].map(|hour| format!("2025-01-28T{hour}:00:00Z"));
            json!({"starts_at": starts_at, "ends_at": ends_at, "count": count})
        };
        let envelope = self.send(json!({
            "total": 40, "count": 4, "rounds": [round(12, 13, 2), round(14, 18, 1), round(20, 21, 1)],
            "attempts": 2, "max_wins": 2, "max_wins_per_round": 1, "metadata": {"room": "大厅"},
        }));
        self.claims(&envelope, &["fay"]);
        self.open["rounds"] = envelope;
    }

    fn returns(&mut self) {
        let terms = json!({"stock": 3, "per_user_limit": 3, "hold_secs_max": 1_800});
        let sale = self.keyed("/v1/sales", terms);
        let body = json!({"user": "fay", "token": sale["token"], "quantity": 3});
        let order = self.keyed(&sale_path(&sale, "/orders"), body);
        self.daemon.amend(&order, "confirm").expect(200);
        self.keyed(&order_path(&order, "/returns"), json!({"quantity": 1, "reference": "parcel"}));
        self.keyed(&sale_path(&sale, "/amendments"), json!({"add_stock": 4}));
        self.read(&sale_path(&sale, "/amendments"));
        self.open["amended sale"] = sale;
    }

    /// Leaves holds of single-use coupons that are confirmed, cancelled, lapsed and still held.
    fn coupon_holds(&mut self) {
        let template = json!({
            "valid_until": "2025-01-30T00:00:00Z", "single_use": true, "max_per_checkout": 1,
        });
        self.win_coupons("gus", template, json!({}));
        let mut hold = |hold_secs: u32| {
            let checkout =
                json!({"user": "gus", "merchant": "stall", "amount": 60, "hold_secs": hold_secs});
            self.keyed("/v1/redemptions", checkout)
        };
        let [confirmed, cancelled, lapsing, held] = [600, 600, 600, 86_400].map(&mut hold);
        for (redemption, action) in [(confirmed, "confirm"), (cancelled, "cancel")] {
            self.keyed(&format!("/v1/redemptions/{}/{action}", redemption.text("id")), json!({}));
        }
        self.open["lapsed redemption"] = lapsing;
        self.open["held redemption"] = held;
    }

    /// Pays for a top-up that its envelope's log cannot store.
    pub(super) fn abandon_a_top_up(&mut self) {
        self.daemon.db().execute(
            "CREATE TRIGGER unstored BEFORE INSERT ON pages FOR EACH ROW SIGNAL SQLSTATE '45000'",
        );
        let (path, top_up) =
            (amendments_path(&self.open["amended"]), json!({"add_total": 10, "add_count": 1}));
        assert!(self.daemon.once().create(&path, top_up).is_transient());
        self.await_count("amendments WHERE due_at IS NOT NULL", 1);
    }
}

fn amendments_path(envelope: &Value) -> String {
    format!("/v1/envelopes/{}/amendments", envelope.text("id"))
}
