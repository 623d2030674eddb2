//! The requirements for a server that keeps money. Every new connection checks them.

use std::ops::RangeInclusive;

use ahash::AHashMap;
use mysql_async::{Conn, Row, prelude::Queryable};

use crate::{
    database::script,
    sql::{Dialect, sql},
};

/// Overrides every default of a server that could be wrong for us. The short time-outs free the
/// locks of a daemon that hangs.
const SESSION: &str = "SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', \
    time_zone = '+00:00', autocommit = 1, completion_type = 0, \
    unique_checks = 1, sql_safe_updates = 0, sql_big_selects = 1, sql_notes = 0, \
    wait_timeout = 3, net_read_timeout = 3, net_write_timeout = 3, lock_wait_timeout = 2; \
    SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";

/// The consistency setting makes a new primary apply its backlog before it answers. All text in our
/// scripts is ASCII or marked as binary, and a server reads a script faster if it need not look for
/// characters of several bytes.
const INNODB_SESSION: &str = "SET /*!80014 group_replication_consistency = 'BEFORE_ON_PRIMARY_FAILOVER', */ \
    character_set_client = latin1, sql_select_limit = 18446744073709551615, innodb_lock_wait_timeout = 1; \
    SELECT 'sql_log_bin', IF(@@sql_log_bin, 'ON', 'OFF')";

/// OceanBase accepts InnoDB's settings and ignores them. Its own time-outs are in microseconds: a
/// second for a lock, two minutes for a statement, and a week for the transaction that holds a
/// purge's lock. A weak read could come from a follower that is behind. Our statements name
/// their indexes, so sampling a table to plan one would only delay it.
const OCEANBASE_SESSION: &str = "SET sql_select_limit = 9223372036854775807, \
    ob_trx_lock_timeout = 1000000, ob_query_timeout = 120000000, ob_trx_timeout = 604800000000, \
    ob_trx_idle_timeout = 604800000000, ob_read_consistency = 'STRONG', optimizer_dynamic_sampling = 0";

/// With this parameter on, OceanBase frees a transaction's locks, and shows its rows to other
/// transactions, before its log is on disk.
const EARLY_RELEASE: &str = "enable_early_lock_release";

/// The settings that the rules read. A server leaves out those that it does not have.
const SETTINGS: &str = "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('read_only', \
    'innodb_read_only', 'innodb_force_recovery', 'transaction_read_only', 'tx_read_only', \
    'log_bin', 'sync_binlog', 'binlog_format', 'innodb_flush_log_at_trx_commit', 'innodb_flush_method', \
    'rpl_semi_sync_master_enabled', 'rpl_semi_sync_master_wait_point', \
    'rpl_semi_sync_source_enabled', 'rpl_semi_sync_source_wait_point', \
    'max_allowed_packet', 'group_replication_group_name'); \
    SHOW GLOBAL STATUS LIKE 'Innodb_redo_log_enabled'; \
    SELECT 'wait_timeout', CAST(@@wait_timeout AS CHAR)";

/// Fails unless the member is online among a majority of its group. The tables of
/// `performance_schema` say the same, but an account needs a further privilege to read them.
const ASK_GROUP: &str = "SELECT group_replication_get_communication_protocol()";

/// The largest script is a batch of sends with long lists of recipients.
const PACKET_BYTES_MIN: u64 = 16 << 20;

/// What a command needs of a server. Each level includes those before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// It has not left its group. Such a member takes writes that the group never sees.
    Member,
    /// It is not read-only, which tells the primary from the other hosts of a URL.
    Primary,
    /// It can take every batch, keeps what it commits, and frees the locks of a daemon that hangs.
    Serving,
}

/// What a connection finds out about its server.
pub struct Server {
    pub dialect: Dialect,
    settings: AHashMap<String, String>,
    is_outside_group: bool,
}

impl Server {
    /// Sets up the session, and reads the server's settings through it.
    pub async fn examine(conn: &mut Conn) -> mysql_async::Result<Self> {
        let dialect = Dialect::of(conn).await?;
        let own = match dialect {
            Dialect::InnoDb => INNODB_SESSION,
            Dialect::OceanBase => OCEANBASE_SESSION,
        };
        let sql = sql!("{SESSION};{own};{SETTINGS}", SESSION, own, SETTINGS);
        let mut results = script(conn, sql).await?;
        let rows = std::iter::from_fn(|| results.rows::<(String, Option<String>)>("setting").ok())
            .flatten();
        let settings = rows.filter_map(|(name, value)| Some((name, value?))).collect();
        let mut server = Self { dialect, settings, is_outside_group: false };
        if dialect == Dialect::OceanBase {
            let value = if releases_locks_early(conn).await? { "ON" } else { "OFF" };
            server.settings.insert(EARLY_RELEASE.into(), value.into());
        }
        if server.is_other_than("group_replication_group_name", &[""]) {
            match script(conn, ASK_GROUP.into()).await {
                Err(mysql_async::Error::Server(_)) => server.is_outside_group = true,
                answer => _ = answer?,
            }
        }
        Ok(server)
    }

    /// Whether a commit is on disk before anyone can read it.
    pub fn shows_only_durable(&self) -> bool {
        match self.dialect {
            Dialect::InnoDb => self.is("log_bin", "ON") && self.is("sql_log_bin", "ON"),
            Dialect::OceanBase => self.is(EARLY_RELEASE, "OFF"),
        }
    }

    /// The first rule that the server breaks, with its remedy.
    pub fn fault(&self, need: Need) -> Option<String> {
        if self.is_outside_group {
            let fault = "it is not online in its replication group, so its data may be old; \
                run START GROUP_REPLICATION on it";
            return Some(fault.into());
        }
        let (no_writes, loses) = ("it takes no writes", "it could lose a commit");
        let too_soon = "it shows a commit before any replica has it";
        let has_binlog = self.is("log_bin", "ON");
        let must_be =
            |setting, values: &[&str]| self.is_other_than(setting, values).then_some(setting);
        let must_not_be = |setting, value| self.is(setting, value).then_some(setting);
        let waits_late =
            |enabled, point| must_be(point, &["AFTER_SYNC"]).filter(|_| self.is(enabled, "ON"));
        let must_be_within = |setting, range: RangeInclusive<u64>| {
            let number = self.settings.get(setting)?.parse().ok()?;
            (!range.contains(&number)).then_some(setting)
        };

        // Each rule gives the setting that breaks it, if one does, then the harm and the remedy.
        #[rustfmt::skip]
        let rules = [
            (must_be("innodb_read_only", &["OFF"]), no_writes, "restart it without that"),
            (must_be("read_only", &["OFF"]), no_writes, "use the primary, or set it to OFF"),
            (must_be("innodb_force_recovery", &["0"]), no_writes, "restart it without that"),
            (must_be("transaction_read_only", &["OFF"]), no_writes, "set it to OFF"),
            (must_be("tx_read_only", &["OFF"]), no_writes, "set it to OFF"),
            (must_not_be("binlog_format", "STATEMENT").filter(|_| has_binlog),
                "it takes no writes under READ COMMITTED", "set it to ROW"),
            (must_be("innodb_flush_log_at_trx_commit", &["1", "3"]), loses, "set it to 1"),
            (must_be("sync_binlog", &["1"]).filter(|_| has_binlog), loses, "set it to 1"),
            (must_not_be("innodb_flush_method", "nosync"), loses, "use the default"),
            (must_be("Innodb_redo_log_enabled", &["ON"]), loses, "run ALTER INSTANCE ENABLE INNODB REDO_LOG"),
            (waits_late("rpl_semi_sync_master_enabled", "rpl_semi_sync_master_wait_point"),
                too_soon, "set it to AFTER_SYNC"),
            (waits_late("rpl_semi_sync_source_enabled", "rpl_semi_sync_source_wait_point"),
                too_soon, "set it to AFTER_SYNC"),
            (must_be(EARLY_RELEASE, &["OFF"]), "it shows a commit before that is on disk",
                "run ALTER SYSTEM SET enable_early_lock_release = false"),
            (must_be_within("max_allowed_packet", PACKET_BYTES_MIN..=u64::MAX),
                "it could not take a full batch", "set max_allowed_packet to 16M or more"),
            (must_be_within("wait_timeout", 0..=3), "it would keep the locks of a frozen daemon",
                "have the proxy pass on `SET wait_timeout = 3`, or run that on its own connections"),
        ];
        let applies = |harm| need == Need::Serving || (need == Need::Primary && harm == no_writes);
        rules.into_iter().find_map(|(setting, harm, remedy)| {
            let setting = setting.filter(|_| applies(harm))?;
            Some(format!("{harm}, because {setting} is {}; {remedy}", self.settings[setting]))
        })
    }

    fn is(&self, setting: &str, value: &str) -> bool {
        self.settings.get(setting).is_some_and(|found| found == value)
    }

    /// False for a setting that this server does not have.
    fn is_other_than(&self, setting: &str, values: &[&str]) -> bool {
        self.settings.get(setting).is_some_and(|found| !values.contains(&found.as_str()))
    }
}

/// A cluster answers with a row for each server, and the columns differ between releases.
async fn releases_locks_early(conn: &mut Conn) -> mysql_async::Result<bool> {
    let rows: Vec<Row> = conn.query(format!("SHOW PARAMETERS LIKE '{EARLY_RELEASE}'")).await?;
    let value = |row: &Row| row.get_opt::<String, _>("value")?.ok();
    let is_off = |row| value(row).is_some_and(|value| value.eq_ignore_ascii_case("false"));
    Ok(rows.is_empty() || !rows.iter().all(is_off))
}
