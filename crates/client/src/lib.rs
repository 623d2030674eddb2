//! The Rust client, on tokio. `docs/clients.md` is its guide.
//!
//! [`Client`] has the API's calls, with retries and failover. Beneath it, a [`Connection`] carries
//! frames to one daemon and never retries.
//!
//! ```no_run
//! use hongbao_client::Client;
//! use hongbao_types::{Amount, NewEnvelope};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::new(["10.0.0.1:8681", "10.0.0.2:8681"], "the API key");
//! let terms = NewEnvelope::new("alice".parse()?, Amount::of(1_000), 5);
//! let envelope = client.send(&terms, None).await?.value;
//! let share = client.claim(envelope.id, &envelope.claim_by("bob".parse()?)).await?.value;
//! println!("bob got {}", share.amount);
//! # Ok(())
//! # }
//! ```

mod calls;
mod connection;
mod declared;
mod each;
mod error;
mod lazy_connection;
mod outgoing;
mod requests;
mod retry;
mod tls;
mod webhook;
pub mod wire;

pub use crate::calls::{Answer, NewOrder, Peek};
pub use crate::connection::{Connection, Pending};
pub use crate::each::{Each, each};
pub use crate::error::Error;
pub use crate::outgoing::Outgoing;
pub use crate::retry::{Client, Options};
pub use crate::tls::Tls;
pub use crate::webhook::{InvalidWebhook, verify_webhook};
/// The declarations, and the bodies and answers that are defined beside them.
pub use hongbao_protocol as protocol;
pub use hongbao_protocol::{admin::Holders, call::Call};
