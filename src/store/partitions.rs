//! Keeps a partition ready for each of the coming days.

use super::{Database, Failure, Sql, schema::DDL_TIMEOUT, sql::sql};
use crate::domain::{Id, Time};

/// Later ids land in the catch-all, so running late costs only a slower split.
const DAYS_AHEAD: i64 = 14;
pub(super) const TABLES: [&str; 2] = ["envelopes", "pages"];

/// Partition `dN` ends with day `N`, counted from 1970.
pub async fn extend(set: &Database, now: Time) -> Result<(), Failure> {
    let last_wanted = now.day() + DAYS_AHEAD;
    for table in TABLES {
        let mut tries = 0;
        while let last = days(set, table).await?.pop()
            && last < Some(last_wanted)
        {
            let first = last.map_or(now.day(), |last| now.day().max(last + 1));
            // The wait for the table is short, because writers queue behind it.
            let mut sql = Sql::new("SET lock_wait_timeout = 1; ALTER TABLE ");
            sql!(sql, table, " REORGANIZE PARTITION future INTO (");
            for day in first..=last_wanted {
                sql!(
                    sql,
                    "PARTITION d",
                    day,
                    " VALUES LESS THAN (",
                    Id::first_of_day(day + 1),
                    "),"
                );
            }
            sql!(sql, "PARTITION future VALUES LESS THAN MAXVALUE)");
            // It also fails when another daemon has just done the same.
            tries += 1;
            match set.session().await?.run_within(DDL_TIMEOUT, sql).await {
                Err(failure) if tries >= 5 => return Err(failure),
                _ => {}
            }
        }
    }
    Ok(())
}

/// The days that have a partition, in order.
pub(super) async fn days(set: &Database, table: &'static str) -> Result<Vec<i64>, Failure> {
    let mut sql = Sql::new("SELECT partition_name FROM information_schema.partitions");
    sql!(sql, " WHERE table_schema = DATABASE() AND table_name = '", table, "'");
    sql!(sql, " ORDER BY partition_ordinal_position");
    let names: Vec<String> = set.read(sql).await?.rows()?;
    Ok(names.iter().filter_map(|name| name.strip_prefix('d')?.parse().ok()).collect())
}
