//! What a call's task may use.

use std::{sync::Arc, time::Duration};

use hongbao_mysql::{Database, Failure};
use hongbao_types::{Code, Currency, Refusal};
use tokio::{sync::Semaphore, time::timeout};

use crate::{
    bus::Bus,
    tasks::{Ledger, controls::ControlsReader, peers::Introduction, sets::Sets, warn_sparingly},
};

/// How long a read may wait for one of the [`Handles::reads`].
const READ_WAIT: Duration = Duration::from_secs(2);

pub struct Handles {
    /// Also asks logs, through the trait [`Logs`](hongbao_rules::workflows::Logs).
    pub bus: Arc<Bus>,
    pub ledger: Arc<Database>,
    /// The ledger, for the workflows that write to it.
    pub postings: Arc<Ledger>,
    pub sets: Arc<Sets>,
    pub controls: Arc<ControlsReader>,
    pub currency: Currency,
    /// The most shares or orders that the configured memory can hold.
    pub shares_max: u64,
    pub introduction: Introduction,
    /// Keeps a crowd of readers from taking the connections that commits need.
    pub reads: Semaphore,
}

impl Handles {
    /// Runs a query once few enough others are running. A failure is answered `busy`.
    pub async fn read<T>(
        &self,
        query: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Refusal> {
        let _guard = timeout(READ_WAIT, self.reads.acquire()).await.map_err(|_| Code::Busy)?;
        query.await.map_err(|failure| {
            warn_sparingly!(%failure, "a read failed");
            self.ledger.outage().into()
        })
    }

    /// Writes an operator's change, and succeeds only once it is in force on this daemon.
    pub async fn change(
        &self,
        write: impl Future<Output = Result<(), Failure>>,
    ) -> Result<(), Refusal> {
        write.await.map_err(|failure| {
            warn_sparingly!(%failure, "the ledger did not take an operator's change");
            match failure {
                Failure::InDoubt(_) => Refusal::from(Code::Unknown),
                _ => self.ledger.outage().into(),
            }
        })?;
        Ok(self.controls.refresh().await.map_err(|_| Code::Unknown)?)
    }
}
