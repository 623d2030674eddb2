//! Lets a checkout spend a coupon that was just won, and that settlement has not reached.
//!
//! The ledger sets such a checkout aside. Its coupons are [fetched](fetch) from their logs and
//! [posted](post), and then it is decided again. Settlement later skips those entries.

use hongbao_types::{Code, Coupon, Refusal, ShareId};

use super::{Host, Ledger, LedgerStorage, Logs};
use crate::{
    engine::{Command, LogRequest},
    format::Event,
    ledger::Unposted,
};

/// The events of the claims that won these coupons.
pub async fn fetch(logs: &impl Logs, coupons: &[Unposted]) -> Result<Vec<Event>, Refusal> {
    let request = |&Unposted { id: ShareId { log, position }, .. }: &Unposted| LogRequest {
        log,
        command: Command::Share(position),
    };
    let replies = logs.ask_all(coupons.iter().map(request).collect()).await;
    let mut events = Vec::new();
    for (coupon, reply) in coupons.iter().zip(replies) {
        let shares = match reply {
            Ok(reply) => reply.into_shares(),
            Err(refusal) if refusal.code == Code::NotFound => Vec::new(),
            Err(refusal) => return Err(busy(&refusal.detail)),
        };
        events.extend(coupon.events(shares.first().ok_or_else(|| Coupon::unknown(coupon.id))?));
    }
    Ok(events)
}

/// Posts what was fetched for one or more checkouts, which may have named the same coupon.
pub async fn post(
    ledger: &Ledger<impl Host, impl LedgerStorage>,
    mut events: Vec<Event>,
) -> Result<(), Refusal> {
    // In order, so that neighbours make one range of posted positions.
    events.sort_unstable_by_key(Event::origin);
    ledger.post_events(events).await.map_err(|failure| {
        ledger.host.warn("cannot post coupons ahead of settlement", None, &failure);
        busy("the ledger is unavailable")
    })
}

fn busy(cause: &str) -> Refusal {
    Code::Busy
        .because(format!("coupons: one cannot be fetched yet, so nothing was spent ({cause})"))
}
