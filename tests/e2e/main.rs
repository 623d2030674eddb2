//! Tests through the real binary, a module per topic. They are one program so that they share one MySQL.

#[path = "../support/mod.rs"]
pub mod support;

mod access;
mod archive;
mod audit;
mod backup;
mod bad_input;
mod bench;
mod campaigns;
mod cli;
mod clock;
mod console;
mod controls;
mod coupons;
mod dev;
mod envelopes;
mod feed;
mod habits;
mod holders;
mod lifecycle;
mod limits;
<<<<<<< Updated upstream
mod openapi;
=======
mod logs;
mod metrics;
>>>>>>> Stashed changes
mod peers;
mod permits;
mod plans;
mod python_client;
mod races;
mod readme;
mod recovery;
mod resettling;
mod rust_client;
mod rust_client_retries;
mod sale_recovery;
mod sale_start;
mod sales;
mod sandbox;
mod servers;
mod sets;
mod shadow;
mod systemd;
mod tls;
mod traffic;
mod traps;
mod wallets;
mod webhooks;
