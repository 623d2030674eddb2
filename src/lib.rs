//! hongbao hands out a limited thing to a crowd, and answers only once MySQL has the result.
//!
//! Programs use [`client`] and [`domain`]. The rest is the daemon, which the `server` feature builds
//! on the crates in `crates/`. `docs/architecture.md` has the map of those.
//!
//! | Module | Job |
//! |---|---|
//! | `cli` | the commands |
//! | `daemon` | starts, reloads and stops everything below |
//! | `net` | a thread for each CPU, on io_uring or epoll: listeners, connections, admission, and the logs that it owns |
//! | `tasks` | tokio: everything that waits for MySQL, memcached or another daemon |
//! | `bus` | the messages between `net` and `tasks`, which share nothing else |
//! | `calls` | what each call of the API does |
//! | `admin` | the admin port and the console |
//! | `config`, `resources`, `telemetry` | settings; the cgroup's limits; logs and metrics |
//! | `buffers`, `clock`, `homes`, `web` | the bound on buffers, the ledger's time, routing between daemons, HTTP |

pub use hongbao_client as client;
pub use hongbao_types as domain;

#[cfg(feature = "server")]
mod admin;
#[cfg(feature = "server")]
mod buffers;
#[cfg(feature = "server")]
mod bus;
#[cfg(feature = "server")]
mod calls;
#[cfg(feature = "server")]
pub mod cli;
#[cfg(feature = "server")]
mod clock;
#[cfg(feature = "server")]
pub mod config;
#[cfg(feature = "server")]
mod daemon;
#[cfg(feature = "server")]
mod homes;
#[cfg(feature = "server")]
mod net;
#[cfg(feature = "server")]
mod resources;
#[cfg(feature = "server")]
mod tasks;
#[cfg(feature = "server")]
mod telemetry;
#[cfg(feature = "server")]
mod web;
