//! Finds the oldest of each kind of thing that has not ended.

use hongbao_rules::format::RowState;
use hongbao_types::{Id, PayoutState, ShareId, Time};

use super::{
    export::{COUPONS, PAYOUT_SOURCE},
    survey::{Cause, Survey},
    walk::Walk,
};
use crate::{
    Database, Failure, Watch,
    archive::{self, DAY_OVER_MS, SEALED_AMOUNT},
    sql::sql,
};

impl Survey {
    pub(super) async fn look_at_set(&mut self, set: &Database) -> Result<(), Failure> {
        let end = self.boundary.first_id();
        // A sealed sale has ended. If it was frozen just before the seal, it can never be thawed.
        for state in [RowState::Open, RowState::Frozen] {
            let sql = sql! {
                "SELECT id FROM envelopes FORCE INDEX (by_state) WHERE state = {state} AND id < {end} \
                 AND remaining_amount <> {SEALED_AMOUNT} ORDER BY id LIMIT 1",
                state = state as u8, end, SEALED_AMOUNT
            };
            if let Some(id) = set.run_idempotent(sql).await?.first::<Id>()? {
                self.block(id.day(), Cause::Open(archive::name_open(set, id.bits()).await?));
            }
        }
        // A log that has ended may still owe its refund, or hold orders.
        let sql = sql! {
            "SELECT MIN(id) FROM envelopes FORCE INDEX (due) WHERE due_at IS NOT NULL AND id < {end}", end
        };
        if let Some(id) = set.run_slow(sql).await?.one::<Option<Id>>("row")? {
            self.block(id.day(), Cause::Open(archive::name_open(set, id.bits()).await?));
        }
        if let Some(id) = archive::oldest_unsettled(set, 0, end.saturating_sub(1)).await? {
            self.block(id.day(), Cause::Unsettled(id));
        }
        Ok(())
    }

    pub(super) async fn look_at_ledger(
        &mut self,
        ledger: &Database,
        now: Time,
        watch: Watch<'_>,
    ) -> Result<(), Failure> {
        let (start, end) = (self.previous.first_id(), self.boundary.first_id());
        let sql = sql! {
            "SELECT MIN(at) FROM placements WHERE at < {time}; \
             SELECT MIN(envelope) FROM amendments FORCE INDEX (due) WHERE due_at IS NOT NULL AND envelope < {end}; \
             SELECT MIN(id) FROM redemptions FORCE INDEX (due) WHERE due_at IS NOT NULL AND id < {end}",
            time = self.boundary.time(), end
        };
        let mut results = ledger.run_slow(sql).await?;
        if let Some(at) = results.one::<Option<Time>>("placement")? {
            self.block(at.day(), Cause::Unplaced);
        }
        for cause in [Cause::Amendment, Cause::Hold] {
            if let Some(id) = results.one::<Option<Id>>("id")? {
                self.block(id.day(), cause(id));
            }
        }

        // The feed shows the others. This finds one that failed after the last purge had passed it.
        let sql = sql! {
            "SELECT {PAYOUT_SOURCE} AS source, id FROM payouts FORCE INDEX (by_state) \
             WHERE state = {failed} AND entry IS NOT NULL AND {PAYOUT_SOURCE} < {end} ORDER BY source LIMIT 1",
            PAYOUT_SOURCE, failed = PayoutState::Failed as u8, end
        };
        if let Some((source, id)) = ledger.run_slow(sql).await?.first::<(Id, String)>()? {
            self.block(source.day(), Cause::Failed(id));
        }

        // A refund can give a spent coupon its value back, so a coupon is live until it expires.
        let old = sql!("envelope >= {start} AND envelope < {end}", start, end);
        let mut walk = Walk::new(ledger, COUPONS, old);
        while let Some(range) = walk.next("checking coupons", watch).await? {
            let sql = sql! {
                "SELECT envelope, part, position FROM {COUPONS} WHERE {range} \
                 AND (remaining > 0 OR held_by IS NOT NULL OR expires_at > {lately}) ORDER BY envelope LIMIT 1",
                COUPONS, range, lately = now.0 - DAY_OVER_MS
            };
            if let Some(coupon) = ledger.run_idempotent(sql).await?.first::<ShareId>()? {
                self.block(coupon.log.id().day(), Cause::Coupon(coupon));
                break;
            }
        }
        Ok(())
    }
}
