//! Reads about coupons, and the sweep that returns expired ones.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{Backend, warn_sparingly};
use crate::{
    domain::{
        Code, CouponQuery, CouponRank, Document, List, Paging, Refusal, TemplateView, UserId,
    },
    ledger::{self, CouponsWanted, Wanted},
    store::{self, Failure},
};

const SWEEP_EVERY: Duration = Duration::from_millis(500);
/// Bounds how long one sweep holds the ledger's lock.
const SWEEP_COUPONS_MAX: usize = 1_000;

impl Backend {
    pub(super) async fn coupon_query(&self, query: CouponQuery) -> Result<Document, Refusal> {
        match query {
            CouponQuery::HeldBy(user, paging) => self.coupons_of(user, paging).await,
            CouponQuery::Template(id) => {
                let wanted = CouponsWanted { templates: [id].into(), ..CouponsWanted::default() };
                let rows = self.read(store::coupon::read(&self.ledger, &wanted)).await?;
                let template = rows.templates.get(&id).ok_or(Code::NotFound)?.as_ref().clone();
                Ok(Document::ok(&TemplateView { id, template }))
            }
            CouponQuery::Redemption(id) => {
                let wanted = CouponsWanted { redemptions: [id].into(), ..CouponsWanted::default() };
                let rows = self.read(store::coupon::read(&self.ledger, &wanted)).await?;
                Ok(Document::ok(rows.redemptions.get(&id).ok_or(Code::NotFound)?))
            }
        }
    }

    async fn coupons_of(
        &self,
        user: UserId,
        Paging { limit, cursor }: Paging<CouponRank>,
    ) -> Result<Document, Refusal> {
        let unexpired = CouponRank::at(self.bus.clock.now().at);
        let after = cursor.map_or(unexpired, |cursor| cursor.max(unexpired));
        let coupons =
            self.read(store::holders::list(&self.ledger, &user, after, limit + 1)).await?;
        Ok(Document::ok(&List::cut(coupons, limit, |coupon| coupon.rank().to_string())))
    }

    pub(super) async fn sweep_coupons(self: Arc<Self>) {
        loop {
            let start = Instant::now();
            let swept = self.sweep_coupons_once().await.unwrap_or_else(|failure| {
                warn_sparingly!(%failure, "cannot return expired coupons");
                0
            });
            // With a backlog, orders still get the lock half of the time.
            let has_more = swept == SWEEP_COUPONS_MAX;
            tokio::time::sleep(if has_more { start.elapsed() } else { SWEEP_EVERY }).await;
        }
    }

    async fn sweep_coupons_once(&self) -> Result<usize, Failure> {
        let due =
            store::coupon::due(&self.ledger, self.bus.clock.now().at, SWEEP_COUPONS_MAX).await?;
        if !due.is_empty() {
            let expire = |rows, now| (ledger::expire(&rows, now), ());
            self.transact(&Wanted::to_expire(&due), expire).await?;
        }
        Ok(due.len())
    }
}
