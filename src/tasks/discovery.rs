//! Finds the peers by a DNS name, such as that of a Kubernetes headless service.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use tokio::{net::lookup_host, time::sleep};

use super::peers::Peers;

const LOOK_UP_EVERY: Duration = Duration::from_secs(2);
/// Bounds the connections that a wrong name can cause.
const PEERS_MAX: usize = 128;

/// Keeps `peers` at the addresses of `name`, a `NAME:PORT`. `own` is where this daemon listens.
///
/// A look-up cannot be cancelled, so the next waits for it, and the resolver's time-out bounds it.
pub async fn follow(peers: Arc<Peers>, name: String, own: SocketAddr) {
    let count = |outcome| metrics::counter!("hongbao_peer_lookups_total", "outcome" => outcome);
    let (found_count, failed_count) = (count("found"), count("failed"));
    let (mut known, mut has_failed) = (Vec::new(), false);
    loop {
        match lookup_host(&name).await {
            Ok(found) => {
                let found = choose(found.collect(), own);
                if found != known {
                    peers.replace(found.iter().map(|address| (address.to_string(), 0)));
                    tracing::info!(name, ?found, "the peers have changed");
                }
                (known, has_failed) = (found, false);
                found_count.increment(1);
            }
            Err(error) => {
                if !std::mem::replace(&mut has_failed, true) {
                    tracing::warn!(name, %error, "cannot look the peers up; the last list stays");
                }
                failed_count.increment(1);
            }
        }
        sleep(LOOK_UP_EVERY).await;
    }
}

/// The same answer gives every daemon the same list. A host with addresses of both families must
/// count once, so the family that the daemons listen on comes first.
fn choose(mut found: Vec<SocketAddr>, own: SocketAddr) -> Vec<SocketAddr> {
    let is_own_family = |address: &SocketAddr| address.is_ipv4() == own.is_ipv4();
    if found.iter().any(is_own_family) {
        found.retain(is_own_family);
    }
    found.sort_unstable();
    found.dedup();
    found.truncate(PEERS_MAX);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(text: &str) -> Vec<SocketAddr> {
        text.split(' ').map(|address| address.parse().unwrap()).collect()
    }

    #[test]
    fn a_daemon_counts_once_whatever_the_order_and_the_families() {
        let both = "10.0.0.2:1 [fd00::2]:1 10.0.0.1:1 [fd00::1]:1 10.0.0.2:1";
        for (found, own, chosen) in [
            (both, "0.0.0.0:1", "10.0.0.1:1 10.0.0.2:1"),
            (both, "[::]:1", "[fd00::1]:1 [fd00::2]:1"),
            ("10.0.0.1:1", "[::]:1", "10.0.0.1:1"),
        ] {
            assert_eq!(choose(addresses(found), own.parse().unwrap()), addresses(chosen));
        }
    }
}
