//! The numbered changes to the schema, which `hongbao migrate` applies in order.
//!
//! A migration is recorded in `meta` only after it has run, and no lock is held meanwhile. So each
//! must be safe to run again after an interruption, and to run twice at once. To change the schema,
//! add a row to [`MIGRATIONS`]; one that blocks a SET's writers must use `partitions::SchemaLock`.

mod format_1;
mod format_1_search;

use std::time::Duration;

use anyhow::{Context, Result};

pub use self::format_1::copy_ahead;
use crate::{
    Database, Failure,
    schema::{self, Meta},
};

/// What a database is used as. One database may be both the ledger and a SET.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Ledger,
    Set,
}

/// Told how far a long step has come: its name, the work done, and all of its work. That is
/// zero for a step that cannot be measured.
pub type Watch<'a> = &'a dyn Fn(&'static str, u64, u64);

struct Migration {
    number: u32,
    role: Role,
    step: Step,
    /// A query that finds a row if the change is there. It then decides in place of the record, for
    /// a change that can be lost after it was recorded, or that fails if it is made twice.
    is_in_place: Option<&'static str>,
}

enum Step {
    Script(&'static str),
    ConvertFormat1,
}

/// The conversion of format 1 posts events as settlement does, which reads a table of purges.
const INBOX_TABLES: &str = concat!(
    include_str!("3_inbox.sql"),
    ";",
    include_str!("3_search.sql"),
    ";",
    include_str!("12_purges.sql")
);

const SCHEMA_RACE_PAUSE: Duration = Duration::from_secs(1);

const MIGRATIONS: &[Migration] = &[
    // Release 0.1.0 made these tables without recording it. On its databases they change nothing.
    Migration::script(1, Role::Ledger, include_str!("1_ledger.sql")),
    Migration::script(1, Role::Set, include_str!("1_set.sql")),
    // Backups leave the views out, and the `migrate` of 0.1.0 puts back one that has no REPLACE.
    Migration::script(2, Role::Set, include_str!("2_claims_view.sql")).unless(
        "SELECT 1 FROM information_schema.views WHERE table_schema = DATABASE() \
         AND table_name = 'claims' AND view_definition LIKE '%replace(%'",
    ),
    Migration::script(3, Role::Ledger, INBOX_TABLES),
    Migration { number: 4, role: Role::Ledger, step: Step::ConvertFormat1, is_in_place: None },
    // This follows the conversion, because 0.1.0 inserts into `orders` without naming the columns.
    Migration::script(5, Role::Ledger, include_str!("5_order_batches.sql")).unless(
        "SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() \
         AND table_name = 'orders' AND column_name = 'batch'",
    ),
    Migration::script(6, Role::Ledger, include_str!("6_user_views.sql")).unless(
        "SELECT 1 FROM information_schema.views WHERE table_schema = DATABASE() \
         AND table_name IN ('entries', 'wallets') HAVING COUNT(*) = 2",
    ),
    Migration::script(7, Role::Ledger, include_str!("7_amendments.sql")),
    Migration::script(8, Role::Ledger, include_str!("8_coupon_holds.sql")).unless(
        "SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() \
         AND table_name = 'coupons' AND column_name = 'held_by'",
    ),
    Migration::script(9, Role::Ledger, include_str!("9_redemption_holds.sql")).unless(
        "SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() \
         AND table_name = 'redemptions' AND column_name = 'state'",
    ),
    Migration::script(10, Role::Ledger, include_str!("10_caps.sql")).unless(
        "SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() \
         AND table_name = 'controls' AND column_name = 'exempt_senders'",
    ),
    Migration::script(11, Role::Set, include_str!("11_state_index.sql")).unless(
        "SELECT 1 FROM information_schema.statistics WHERE table_schema = DATABASE() \
         AND table_name = 'envelopes' AND index_name = 'by_state'",
    ),
    Migration::script(12, Role::Ledger, include_str!("12_purges.sql")),
];

impl Migration {
    const fn script(number: u32, role: Role, script: &'static str) -> Self {
        Self { number, role, step: Step::Script(script), is_in_place: None }
    }

    const fn unless(self, is_in_place: &'static str) -> Self {
        Self { is_in_place: Some(is_in_place), ..self }
    }

    async fn is_done(&self, database: &Database, is_recorded: bool) -> Result<bool, Failure> {
        match self.is_in_place {
            Some(query) => database.run_slow(query).await?.has_rows(),
            None => Ok(is_recorded),
        }
    }
}

/// Applies the migrations that a database lacks for this role.
pub async fn apply(database: &Database, role: Role, watch: Watch<'_>) -> Result<()> {
    let meta = Meta::read(database).await?;
    for migration in MIGRATIONS.iter().filter(|migration| migration.role == role) {
        let name = format!("migration {} {role:?}", migration.number).to_lowercase();
        let is_recorded = meta.get(&name).is_some();
        if !migration.is_done(database, is_recorded).await? {
            let result = match migration.step {
                Step::Script(script) => run_ddl(database, script).await,
                Step::ConvertFormat1 => format_1::convert(database, watch).await,
            };
            // Another `migrate` may have made the change first.
            if result.is_err() && !migration.is_done(database, false).await? {
                return result;
            }
        }
        if !is_recorded {
            schema::record(database, &[(&name, "")]).await?;
        }
    }
    Ok(())
}

/// OceanBase's errors for a table that another `migrate` is still creating or altering.
fn is_schema_race(failure: &Failure) -> bool {
    let Failure::InDoubt(message) = failure else { return false };
    ["error 1146:", "error 4179:"].iter().any(|code| message.starts_with(code))
}

/// Tries several times, because another `migrate` or live traffic may hold a lock for a moment.
pub async fn run_ddl(database: &Database, script: &'static str) -> Result<()> {
    let script = database.dialect().await?.migration(script);
    let mut result = database.run_slow(script.clone()).await;
    for _ in 1..20 {
        match &result {
            Err(Failure::Rejected { .. }) => {}
            Err(failure) if is_schema_race(failure) => tokio::time::sleep(SCHEMA_RACE_PAUSE).await,
            _ => break,
        }
        result = database.run_slow(script.clone()).await;
    }
    let remedy = match result {
        Err(Failure::Rejected { .. }) => {
            "end the backup or transaction that has them open, and run `hongbao migrate` again"
        }
        _ => {
            "it must be MySQL 8, MariaDB 10.6 or later, or OceanBase, and the account needs GRANT ALL on it"
        }
    };
    result.map(drop).with_context(|| {
        format!("cannot create the tables in {}, or change them; {remedy}", database.name())
    })
}
