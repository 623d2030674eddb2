//! Writes a ledger transaction's postings, and commits it.

use std::mem;

use hongbao_rules::{
    format::Block,
    ledger::{Counters, DEPOSITED_MAX, Postings},
};
use hongbao_types::Time;

use super::Open;
use crate::{
    Failure, amendment, coupon, payout, placement, search,
    sql::{Hex, Quoted, Value, list, sql},
    statement, wallet,
};

/// A script is sent once it is this long, so that none comes near the server's packet limit.
const SCRIPT_BYTES_MAX: usize = 4 << 20;
const STATEMENT_BYTES_MAX: usize = 1 << 20;

impl Open<'_> {
    /// Adds the answers, and all else that only requests and coupons change.
    pub fn write_requests(&mut self, postings: &Postings, now: Time) {
        let (sql, batch) = (&mut self.script, postings.counters.batch);
        let wallets =
            wallet::in_lock_order(postings.wallets.iter().map(|(user, change)| (*user, *change)));
        let (new, locked): (Vec<_>, _) =
            wallets.into_iter().partition(|(_, user, _)| self.new_wallets.contains(user));
        wallet::create(sql, &new);
        wallet::add(sql, &locked);

        if !postings.requests.is_empty() {
            let rows = list(postings.requests.iter().map(|it| {
                let (key, fingerprint) = (Hex(it.key.as_bytes()), Hex(&it.fingerprint));
                let answer = Quoted(&it.answer.body);
                (
                    key,
                    fingerprint,
                    it.answer.status,
                    answer,
                    it.id,
                    &it.payment_id,
                    it.placement,
                    batch,
                )
            }));
            sql! {sql,
                "INSERT INTO orders (idempotency_key,fingerprint,status,answer,id,payment_id,placement,batch) \
                 VALUES {rows}",
                rows
            }
        }
        if !postings.placement.is_empty() {
            placement::insert(sql, batch, now, &postings.placement);
        }
        amendment::write(sql, postings);
        coupon::write(sql, &postings.coupons, batch, &self.holders);
        if !postings.daily.is_empty() {
            let rows =
                list(postings.daily.iter().map(|(user, it)| (user, it.day, it.count, it.total)));
            sql!(sql, "REPLACE INTO daily_sends (user,day,count,total) VALUES {rows}", rows);
        }
    }

    /// Adds the events to the feed and the inbox, notes how far their logs are posted, and indexes them.
    pub async fn publish(&mut self, postings: &Postings) -> Result<(), Failure> {
        let batch = postings.counters.batch;
        if !postings.posted.is_empty() {
            let (sql, since) = (&mut self.script, self.events_before);
            sql! {sql,
                "INSERT INTO posted (log,since,ranges) VALUES {rows} ON DUPLICATE KEY UPDATE ranges = VALUES(ranges)",
                rows = list(postings.posted.iter().map(|row| (row.log.0, since, Quoted(&row.ranges))))
            }
        }
        search::write(&mut self.script, postings);
        payout::write(&mut self.script, postings);
        let feed: Vec<_> = postings.feed_blocks().into_iter().map(|block| (batch, block)).collect();
        self.insert_blocks("feed (batch", &feed).await?;
        let rows = postings.inbox_rows().into_iter();
        let inbox: Vec<_> = rows
            .map(|row| (list([row.slot.into(), row.is_applied.into(), batch]), row.block))
            .collect();
        self.insert_blocks("inbox (slot,is_applied,batch", &inbox).await
    }

    /// `table` ends with the names of the columns that each row's key fills.
    async fn insert_blocks(
        &mut self,
        table: &'static str,
        mut rows: &[(impl Value, Block)],
    ) -> Result<(), Failure> {
        while !rows.is_empty() {
            if self.script.len() > SCRIPT_BYTES_MAX {
                self.session
                    .run(mem::take(&mut self.script))
                    .await
                    .map_err(Failure::before_commit)?;
            }
            let mut bytes = 0;
            let fitting = rows.iter().take_while(|(_, block)| {
                let has_room = bytes < STATEMENT_BYTES_MAX;
                bytes += block.body.len();
                has_room
            });
            let (now, later) = rows.split_at(fitting.count());
            let values =
                list(now.iter().map(|(key, it)| (key, it.start, it.count, Quoted(&it.body))));
            let sql = &mut self.script;
            sql!(sql, "INSERT INTO {table},start,count,body) VALUES {values}", table, values);
            rows = later;
        }
        Ok(())
    }

    pub fn write_sums(&mut self, postings: &Postings) {
        statement::add_flows(&mut self.script, postings, self.events_before);
    }

    /// Takes the events' numbers and commits, so the counters are never locked across a round trip.
    pub async fn commit(self, postings: &Postings, now: Time) -> Result<(), Failure> {
        let Self { session, script: mut sql, .. } = self;
        let Counters { batch, serial, campaign_serial, .. } = postings.counters;
        let events = postings.events.len();
        sql! {sql,
            "UPDATE counters SET version = version + 1, events = events + {events}, \
               entries = entries + {entries}, batch = GREATEST(batch, {batch}), \
               serial = GREATEST(serial, {serial}), campaign_serial = GREATEST(campaign_serial, {campaign_serial}), \
               deposited = IF(deposited + {deposited} <= {DEPOSITED_MAX}, deposited + {deposited}, NULL) \
             WHERE id = 1",
            events, entries = postings.inbox_count(), batch, serial, campaign_serial,
            deposited = postings.deposited, DEPOSITED_MAX
        }
        if !postings.is_empty() {
            let numbers = if events > 0 {
                sql!("events + 1 - {events},events", events)
            } else {
                "NULL,NULL".into()
            };
            sql! {sql,
                "INSERT INTO commits (batch,version,first,last,at) \
                 SELECT {batch},version,{numbers},{now} FROM counters WHERE id = 1",
                batch, numbers, now
            }
        }
        sql.push("COMMIT");
        session.finish(sql).await.map(drop)
    }
}
