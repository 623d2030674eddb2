//! Daemons under load, while they and their servers are killed, frozen and cut off.
//!
//! Clients record every answer, and at the end the database must agree with all of them. `cargo test` makes one
//! fault of each kind; `make faults` sets `HONGBAO_FAULTS` and `HONGBAO_FAULT_CLAIMS` for the full run, and
//! `make faults-network` also sets `HONGBAO_FAULT_NETWORK`, which spreads the servers over network namespaces.

#[path = "../support/mod.rs"]
pub mod support;

mod checkout;
mod cluster;
mod crowd;
mod fault;
mod load;
mod network;
mod report;
mod shop;
mod spender;
mod steering;
mod verify;

use std::time::{Duration, Instant};

use cluster::Cluster;
use hongbao_devdb::{Flavor, Size};
use load::Load;
use rand::seq::SliceRandom;
use report::Report;

const RESUME_MAX: Duration = Duration::from_secs(5);
const STRIKES_MAX: usize = 50;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name)
        .ok()
        .map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

#[test]
fn nothing_is_lost_or_doubled() {
    let is_full_run = setting("HONGBAO_FAULTS").is_some();
    let size = if is_full_run { Size::Standard } else { Size::Small };
    let mut cluster = match setting("HONGBAO_FAULT_NETWORK") {
        Some(1..) => Cluster::on_a_network(size),
        _ => Cluster::on_one_host(size),
    };
    let mut order = cluster.faults();
    let faults = setting("HONGBAO_FAULTS").unwrap_or(order.len() as u64);
    let claims = setting("HONGBAO_FAULT_CLAIMS").unwrap_or(2_000 * faults);

    let load = Load::start(&cluster);
    let mut report = Report::new(Flavor::installed().unwrap());
    for number in 0..faults {
        let (round, place) = (number / order.len() as u64, number as usize % order.len());
        if place == 0 {
            order.shuffle(&mut rand::rng());
        }
        let (fault, is_long) = (order[place], round % 10 == 3);

        let (before, share) = (load.meter.tally(), claims.div_ceil(faults));
        load.meter.allow_until(share * (number + 1));
        load.meter.await_shares(share * number + rand::random_range(0..=share / 2));
        let has_landed = (0..STRIKES_MAX).any(|_| cluster.inflict(fault, is_long, &load.meter));
        assert!(has_landed, "{fault:?} found nothing in flight");
        let recovered = Instant::now();
        let last = load.meter.await_resumption();
        let resumed_after = recovered.elapsed();
        if resumed_after > RESUME_MAX {
            println!("the last to resume, as (crowd, daemon): {last:?}");
        }
        load.meter.await_shares(share * (number + 1));
        report.add(fault, before, load.meter.tally(), resumed_after);
    }

    let heard = load.stop();
    print!("{report}");
    let checked = verify::everything(&mut cluster, &heard);
    println!("{checked}");
    assert!(checked.acknowledged >= claims);
    // A short run shares the machine with other tests, so its timing means nothing.
    assert!(
        !is_full_run || report.slowest_resumption() <= RESUME_MAX,
        "claims were slow to resume"
    );
}
