//! Refuses a server that could forget a commit, or could not take a whole batch.

use ahash::AHashMap;
use anyhow::{Result, ensure};

use super::Database;

/// The largest script is a batch of sends with long lists of recipients.
const PACKET_BYTES_MIN: u64 = 16 << 20;

const SETTINGS: &str = "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('log_bin', 'sync_binlog', \
    'innodb_flush_log_at_trx_commit', 'innodb_flush_method', 'max_allowed_packet'); \
    SHOW GLOBAL STATUS LIKE 'Innodb_redo_log_enabled'";

pub async fn check(database: &Database) -> Result<()> {
    let mut tables = database.read(SETTINGS).await?;
    let settings: AHashMap<String, String> =
        [tables.rows::<(String, String)>()?, tables.rows()?].into_iter().flatten().collect();
    let get = |name: &str| settings.get(name).map(String::as_str);
    let keeps_commits = |holds: bool, setting: &str, remedy: &str| {
        let (name, value) = (database.name(), get(setting).unwrap_or_default());
        ensure!(holds, "{name} could lose a commit, because {setting} is {value}; {remedy}");
        Ok(())
    };

    let flush = "innodb_flush_log_at_trx_commit";
    keeps_commits(matches!(get(flush), None | Some("1" | "3")), flush, "set it to 1")?;
    let is_binlog_safe = get("log_bin") != Some("ON") || get("sync_binlog") == Some("1");
    keeps_commits(is_binlog_safe, "sync_binlog", "set it to 1")?;
    let method = "innodb_flush_method";
    keeps_commits(get(method) != Some("nosync"), method, "use the default")?;
    let redo = "Innodb_redo_log_enabled";
    keeps_commits(get(redo) != Some("OFF"), redo, "run ALTER INSTANCE ENABLE INNODB REDO_LOG")?;

    let packet_bytes = get("max_allowed_packet").and_then(|bytes| bytes.parse().ok());
    ensure!(
        packet_bytes.is_none_or(|bytes: u64| bytes >= PACKET_BYTES_MIN),
        "{} could not take a full batch; set max_allowed_packet to 16M or more",
        database.name()
    );
    database.insist_on_durability();
    Ok(())
}
