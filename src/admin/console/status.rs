//! What the console asks every second. The call needs the key, so it also shows when that is revoked.

use std::time::Duration;

use hongbao_mysql::schema;
use hongbao_types::Document;
use serde_json::json;
use tokio::time::timeout;

use crate::calls::Handles;

/// Well under the page's own timeout, so that a silent ledger is not taken for a silent daemon.
const LEDGER_TIMEOUT: Duration = Duration::from_millis(1_500);

pub async fn status(daemon: &Handles, has_demo: bool) -> Document {
    // The daemon's own probe takes too long to give up on a ledger that hangs. This one is spawned
    // so that giving up does not drop a connection in mid-handshake.
    let ledger = daemon.ledger.clone();
    let probe = tokio::spawn(async move { schema::now(&ledger).await.is_ok() });
    let is_ledger_up = matches!(timeout(LEDGER_TIMEOUT, probe).await, Ok(Ok(true)));
    Document::ok(&json!({
        "currency": daemon.currency,
        "has_demo": has_demo,
        "is_ledger_up": is_ledger_up,
        "fault": daemon.sets.fault(),
    }))
}
