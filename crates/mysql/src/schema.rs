//! Sets up a deployment's databases, and records in each one's `meta` table what it is: its format,
//! its role, and which ledger it belongs to.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use hongbao_rules::format::Keyring;
use hongbao_types::{Currency, SetId, Time};

use crate::{
    Database, Failure, commit,
    migrations::{self, Role, Watch},
    partitions,
    sql::{Quoted, Sql, list, sql},
};

/// The format of the stored data.
pub const FORMAT: u32 = 2;
/// The format of a ledger that release 0.1.0 may no longer use, and this release not yet.
pub(super) const CONVERTING: &str = "1 to 2";
/// The server's clock, in milliseconds since 1970.
pub(super) const NOW: &str =
    "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)";

/// The row of a SET's table `beacons` that is written to prove that the database takes writes.
const HEARTBEAT_ROW: u8 = 1;
/// The row of `beacons` that a daemon locks while it settles the SET.
pub(super) const SETTLEMENT_LOCK_ROW: u8 = 2;
/// The row of `beacons` with the end of the closed period. No page decided before then may commit.
pub(super) const CLOSED_UNTIL_ROW: u8 = 4;

const META: &str = "CREATE TABLE IF NOT EXISTS meta (name VARBINARY(64) NOT NULL PRIMARY KEY, \
    value VARBINARY(255) NOT NULL) ENGINE = InnoDB";

/// A database's facts about itself. Each but `format` is written once and never changed.
pub struct Meta {
    database: String,
    facts: BTreeMap<String, String>,
}

/// Every step may be repeated or raced, and `format` is recorded last.
pub async fn migrate(
    ledger: &Database,
    sets: &[&Database],
    currency: &Currency,
    is_shadow: bool,
    watch: Watch<'_>,
) -> Result<()> {
    let ledger_id = identify(ledger, is_shadow).await?;
    for (number, set) in (0..).zip(sets) {
        let set_id = identify(set, is_shadow).await?;
        let (set_name, set_number) = (format!("set {number}"), number.to_string());
        // Both sides are checked before either is written, so that a wrong list of SETs records nothing.
        check_pair(&Meta::read(ledger).await?, &Meta::read(set).await?, number, true)?;
        record(set, &[("ledger", &ledger_id), ("set", &set_number)]).await?;
        record(ledger, &[(&set_name, &set_id)]).await?;
        check_pair(&Meta::read(ledger).await?, &Meta::read(set).await?, number, false)?;
        migrations::apply(set, Role::Set, watch).await?;
        commit::create_procedure(set).await.with_context(|| {
            format!(
                "cannot create a procedure in {}; the account needs GRANT ALL on it",
                set.name()
            )
        })?;
        partitions::extend(set, now(set).await?).await?;
    }
    migrations::apply(ledger, Role::Ledger, watch).await?;
    if is_shadow {
        // Shadow serials start far from the real ones, so that nobody mistakes one id for another.
        let sql =
            "UPDATE counters SET serial = 1 << 33, campaign_serial = 1 << 24 WHERE serial = 0";
        ledger.run_beside_ddl(sql).await?;
    }
    let exponent = currency.exponent.to_string();
    record(ledger, &[("currency", &currency.code), ("exponent", &exponent)]).await?;
    for database in sets.iter().chain([&ledger]) {
        record_format(database, &FORMAT.to_string()).await?;
    }
    Ok(())
}

/// Does the long part of `migrate` on a real ledger of format 1, and leaves that format in use.
pub async fn copy_ahead(ledger: &Database, watch: Watch<'_>) -> Result<()> {
    Meta::read(ledger).await?.check_realm(false)?;
    migrations::copy_ahead(ledger, watch).await
}

/// The database's clock, which every daemon follows.
pub async fn now(database: &Database) -> Result<Time, Failure> {
    database.run_idempotent(sql!("SELECT {NOW}", NOW)).await?.one("time")
}

/// Proves that a SET takes writes.
pub async fn heartbeat(set: &Database) -> Result<(), Failure> {
    set.run_idempotent(heartbeat_statement()).await.map(drop)
}

pub(super) fn heartbeat_statement() -> Sql {
    sql!("UPDATE beacons SET beats = beats + 1 WHERE id = {HEARTBEAT_ROW}", HEARTBEAT_ROW)
}

/// Adds the facts that are not yet recorded.
pub async fn record(database: &Database, facts: &[(&str, &str)]) -> Result<(), Failure> {
    let rows =
        facts.iter().map(|(name, value)| (Quoted(name.as_bytes()), Quoted(value.as_bytes())));
    let sql = sql!("INSERT IGNORE INTO meta (name,value) VALUES {rows}", rows = list(rows));
    database.run_beside_ddl(sql).await.map(drop)
}

/// Formats only go up, as text too, even if a slower `migrate` comes here late.
pub(super) async fn record_format(database: &Database, format: &str) -> Result<(), Failure> {
    let sql = sql! {
        "INSERT INTO meta (name,value) VALUES ('format',{format}) \
         ON DUPLICATE KEY UPDATE value = GREATEST(value, VALUES(value))",
        format = Quoted(format.as_bytes())
    };
    database.run_beside_ddl(sql).await.map(drop)
}

/// Refuses a keyring that could not verify every stored page.
pub async fn check_keys(ledger: &Database, keys: &Keyring) -> Result<()> {
    let names: Vec<String> = keys.key_ids().map(key_name).collect();
    let meta = Meta::read(ledger).await?;
    let mut recorded = meta.facts.keys().filter(|name| name.starts_with("key "));
    match recorded.find(|name| !names.contains(name)) {
        None => Ok(()),
        Some(name) => bail!(
            "{} holds rows signed with another secret ({name}); set HONGBAO_SECRET to it, or list \
             it in `other_secrets`",
            meta.database
        ),
    }
}

/// Checks a keyring, and records that its first secret now signs.
pub async fn admit_keys(ledger: &Database, keys: &Keyring) -> Result<()> {
    check_keys(ledger, keys).await?;
    let signer = keys.key_ids().map(key_name).next().expect("a keyring has a secret");
    if Meta::read(ledger).await?.get(&signer).is_none() {
        record(ledger, &[(&signer, "")]).await?;
    }
    Ok(())
}

fn key_name(id: u32) -> String {
    format!("key {id}")
}

/// Refuses a SET that is not this ledger's SET of that number, or is of a newer format.
pub fn check_pair(ledger: &Meta, set: &Meta, number: SetId, may_be_new: bool) -> Result<()> {
    set.check_not_newer()?;
    let (set_name, set_number) = (format!("set {number}"), number.to_string());
    let expected = [
        (ledger.get(&set_name), set.get("id")),
        (set.get("ledger"), ledger.get("id")),
        (set.get("set"), Some(set_number.as_str())),
    ];
    ensure!(
        expected.iter().all(|(recorded, wanted)| recorded.is_none() || recorded == wanted),
        "{} is not SET {number} of the ledger at {}; check the order of HONGBAO_SETS",
        set.database,
        ledger.database
    );
    let is_whole = expected.iter().all(|(recorded, _)| recorded.is_some());
    ensure!(is_whole || may_be_new, "{} is not yet a SET; run `hongbao migrate`", set.database);
    Ok(())
}

impl Meta {
    /// Empty for a database that has never been migrated.
    pub async fn read(database: &Database) -> Result<Self, Failure> {
        let exists = "SELECT 1 FROM information_schema.tables \
            WHERE table_schema = DATABASE() AND table_name = 'meta'";
        let facts = match database.run_beside_ddl(exists).await?.has_rows()? {
            true => database.run_beside_ddl("SELECT name, value FROM meta").await?.rows("row")?,
            false => Vec::new(),
        };
        Ok(Self { database: database.name(), facts: facts.into_iter().collect() })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.facts.get(name).map(String::as_str)
    }

    pub fn check_format(&self) -> Result<()> {
        self.check_not_newer()?;
        match self.get("format") {
            None => bail!("{} has no hongbao schema; run `hongbao migrate`", self.database),
            Some(format) if format == FORMAT.to_string() => Ok(()),
            Some(CONVERTING) => bail!(
                "{} is partly converted to format {FORMAT}; wait for `hongbao migrate`, or run it again",
                self.database
            ),
            Some(format) => bail!(
                "{} holds data of format {format}, and this hongbao reads format {FORMAT}; run `hongbao migrate`",
                self.database
            ),
        }
    }

    pub fn check_realm(&self, is_shadow: bool) -> Result<()> {
        match (self.get("money"), is_shadow) {
            (Some("real"), true) => {
                bail!("{} holds real money, so it cannot be a shadow database", self.database)
            }
            (Some("shadow"), false) => {
                bail!("{} is a shadow database, so it cannot hold real money", self.database)
            }
            _ => Ok(()),
        }
    }

    fn check_not_newer(&self) -> Result<()> {
        match self.get("format") {
            Some(format)
                if format != CONVERTING && !format.parse().is_ok_and(|it: u32| it <= FORMAT) =>
            {
                bail!(
                    "{} holds data of format {format}, and this hongbao reads format {FORMAT}; upgrade hongbao",
                    self.database
                )
            }
            _ => Ok(()),
        }
    }

    pub fn currency(&self) -> Option<Currency> {
        Some(Currency {
            code: self.get("currency")?.into(),
            exponent: self.get("exponent")?.parse().ok()?,
        })
    }

    /// How many SETs this ledger has ever had.
    pub fn sets(&self) -> usize {
        self.facts.keys().filter(|name| name.starts_with("set ")).count()
    }
}

/// Gives a database the random id by which the others know it, even if its address changes.
async fn identify(database: &Database, is_shadow: bool) -> Result<String> {
    Meta::read(database).await?.check_not_newer()?;
    migrations::run_ddl(database, META).await?;
    let id = format!("{:032x}", rand::random::<u128>());
    record(database, &[("id", &id), ("money", if is_shadow { "shadow" } else { "real" })]).await?;
    let meta = Meta::read(database).await?;
    meta.check_realm(is_shadow)?;
    Ok(meta.get("id").context("the database lost its id")?.into())
}
