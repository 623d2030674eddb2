//! What a call's task may use.

use std::{sync::Arc, time::Duration};

use hongbao_client::Outgoing;
use hongbao_mysql::{Database, Failure, purge, replica::Reader};
use hongbao_protocol::call::Call;
use hongbao_rules::{engine::LogRequest, ledger::Boundary, workflows::Logs};
use hongbao_types::{Code, Currency, Document, Problem, Refusal, Reply};
use serde::de::DeserializeOwned;
use tokio::{sync::Semaphore, time::timeout};

use super::{Plan, plan};
use crate::{
    bus::{Bus, Work},
    net::target_for_peer,
    tasks::{
        Ledger, controls::ControlsReader, peers::Introduction, replicas::Replicas, sets::Sets,
        warn_sparingly,
    },
};

/// How long a read may wait for one of the [`Handles::reads`].
const READ_WAIT: Duration = Duration::from_secs(2);

pub struct Handles {
    /// Also asks logs, through the trait [`Logs`](hongbao_rules::workflows::Logs).
    pub bus: Arc<Bus>,
    pub ledger: Arc<Database>,
    /// The ledger's read replicas. Each SET has its own.
    pub replicas: Arc<Replicas>,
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
    /// Makes a call of the API, on the daemon that is its home. No scope or limit is checked.
    pub async fn at_home(
        self: &Arc<Self>,
        call: &Call<'_>,
        key_name: &str,
    ) -> Result<Document, Refusal> {
        let Plan { mut work, shape, .. } = plan(call, key_name);
        let (route, work) = work.pop().ok_or(Code::InvalidRequest)??;
        let peer = work.home().and_then(|id| self.bus.homes.load().remote(id));
        let reply = match (work, peer) {
            (_, Some(peer)) => {
                let target = &target_for_peer(call.target, route.metric, key_name);
                self.bus.ask_peer(peer, &Call { target, ..call.clone() }).await
            }
            (Work::Task { run, .. }, _) => Reply::from(run(self.clone()).await?),
            (Work::Log(LogRequest { log, command }), _) => self.bus.ask(log, command).await?,
            (Work::Ledger(request), _) => self.bus.ask_ledger(*request).await,
        };
        Ok(shape.answer([reply].into_iter()))
    }

    /// Makes a call as [`Self::at_home`] does, and parses its answer.
    pub async fn call<T: DeserializeOwned>(self: &Arc<Self>, call: Outgoing) -> Result<T, Refusal> {
        let answer = self.at_home(&call.as_call(), "").await?;
        let unreadable = |_| Refusal::from(Code::Unknown);
        if answer.status >= 400 {
            let Problem { code, detail, .. } =
                serde_json::from_slice(&answer.body).map_err(unreadable)?;
            return Err(code.because(detail));
        }
        serde_json::from_slice(&answer.body).map_err(unreadable)
    }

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

    /// Runs a query whose answer is only shown: on one of the ledger's replicas if one has all that
    /// was committed before now, and otherwise as [`Self::read`] does.
    pub async fn list<T, F>(&self, query: impl Fn(Reader) -> F) -> Result<T, Refusal>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        self.list_from(&self.replicas, query).await
    }

    /// Like [`Self::list`], for any database.
    pub async fn list_from<T, F>(
        &self,
        replicas: &Replicas,
        query: impl Fn(Reader) -> F,
    ) -> Result<T, Refusal>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        if let Some(answer) = replicas.read(&query).await {
            return Ok(answer);
        }
        self.read(query(replicas.primary())).await
    }

    /// Where purged history ends. Ask after a read, because a purge moves it before it removes a row.
    pub async fn purged(&self) -> Result<Boundary, Refusal> {
        self.read(purge::boundary(&self.ledger)).await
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
