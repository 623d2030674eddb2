//! Watches a database's read replicas, and chooses one for each list that is read.

use std::{
    sync::{
        Arc, Once,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result, bail};
use hongbao_mysql::{
    Database, Failure, Transport,
    replica::{Primary, Reader, Replica},
};
use tokio::{
    sync::{Semaphore, watch},
    time::{sleep, timeout},
};

use super::warn_sparingly;
use crate::config::Secret;

const DOWN: &str = "hongbao_replicas_down";
const PROBE_EVERY: Duration = Duration::from_millis(500);
/// A replica that is further behind gets no reads, so that they do not all wait for it in vain.
const LAG_MAX: Duration = Duration::from_millis(250);
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);
/// How long a read lets a replica catch up.
const CATCH_UP_WAIT: Duration = Duration::from_millis(10);
/// How long a read waits to hear whether it has. Only a replica that has just frozen takes this long.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(250);
/// How many calls may read one replica at once. It leaves connections for the probe.
const READS_MAX: usize = 16;
/// How long a read waits for one of those, before it tries the primary.
const READ_WAIT: Duration = Duration::from_millis(500);

/// One database's primary, and its replicas, of which there may be none.
pub struct Replicas {
    /// The database, as logs and metrics name it.
    name: String,
    primary: Primary,
    members: Vec<Member>,
    turn: AtomicUsize,
    started: Once,
}

struct Member {
    replica: Replica,
    is_usable: watch::Sender<bool>,
    reads: Semaphore,
}

/// Why a read goes to the primary.
#[derive(Clone, Copy)]
enum Miss {
    Unusable,
    Behind,
    Busy,
    Failed,
}

impl Replicas {
    /// Connects to nothing yet.
    pub(super) fn new(
        name: String,
        primary: Arc<Database>,
        urls: &[Secret],
        transport: &Transport,
    ) -> Result<Arc<Self>> {
        let member = |url: &Secret| {
            let replica = Replica::new(url.expose(), transport)?;
            let (is_usable, reads) = (watch::Sender::new(false), Semaphore::new(READS_MAX));
            Ok(Member { replica, is_usable, reads })
        };
        let members = urls.iter().map(member).collect::<Result<_>>();
        let members = members.with_context(|| format!("replica_urls ({name})"))?;
        let primary = Primary::new(primary);
        Ok(Arc::new(Self { name, primary, members, turn: 0.into(), started: Once::new() }))
    }

    /// Starts to probe the replicas, unless that has been done.
    pub fn start(self: &Arc<Self>) {
        self.started.call_once(|| {
            for index in 0..self.members.len() {
                // Each counts as down until its first probe.
                metrics::gauge!(DOWN).increment(1);
                tokio::spawn(self.clone().watch(index));
            }
        });
    }

    /// Fails unless every replica could serve a read now.
    pub async fn check(&self) -> Result<()> {
        for member in &self.members {
            if let Some(fault) = self.fault(member).await {
                bail!("the replica {} cannot be used: {fault}", member.replica.name());
            }
        }
        Ok(())
    }

    pub fn primary(&self) -> Reader {
        self.primary.reader()
    }

    /// Runs a query on a replica that has all that was committed before this call. `None` means
    /// that the primary must run it.
    pub async fn read<T, F>(&self, query: impl FnOnce(Reader) -> F) -> Option<T>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        if self.members.is_empty() {
            return None;
        }
        let answer = match self.next_usable() {
            None => Err(Miss::Unusable),
            Some(member) => {
                let mut is_usable = member.is_usable.subscribe();
                tokio::select! {
                    answer = self.read_from(member, query) => answer,
                    // It may have frozen in the middle of the query.
                    _ = is_usable.wait_for(|is_usable| !is_usable) => Err(Miss::Unusable),
                }
            }
        };
        let (database, outcome) =
            (self.name.clone(), answer.as_ref().map_or_else(|miss| miss.name(), |_| "served"));
        metrics::counter!("hongbao_replica_reads_total", "database" => database, "outcome" => outcome)
            .increment(1);
        answer.ok()
    }

    fn next_usable(&self) -> Option<&Member> {
        let usable = || self.members.iter().filter(|member| *member.is_usable.borrow());
        usable().nth(self.turn.fetch_add(1, Relaxed).checked_rem(usable().count())?)
    }

    async fn read_from<T, F>(
        &self,
        member: &Member,
        query: impl FnOnce(Reader) -> F,
    ) -> Result<T, Miss>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let failed = |failure: Failure| {
            warn_sparingly!(replica = member.replica.name(), %failure, "a replica failed a read");
            Miss::Failed
        };
        // If the primary is the trouble, the probe says so.
        let position = self.primary.position().await.map_err(|_| Miss::Failed)?;
        let _guard = timeout(READ_WAIT, member.reads.acquire()).await.map_err(|_| Miss::Busy)?;
        let reader = timeout(ANSWER_TIMEOUT, member.replica.reader_at(&position, CATCH_UP_WAIT));
        let reader = reader.await.map_err(|_| Miss::Failed)?.map_err(failed)?;
        query(reader.ok_or(Miss::Behind)?).await.map_err(failed)
    }

    async fn watch(self: Arc<Self>, index: usize) {
        let (member, database) = (&self.members[index], &self.name);
        let replica = member.replica.name();
        let mut reported = None;
        loop {
            let fault = self.fault(member).await;
            match (member.is_usable.send_replace(fault.is_none()), &fault) {
                (true, Some(_)) => metrics::gauge!(DOWN).increment(1),
                (false, None) => metrics::gauge!(DOWN).decrement(1),
                _ => {}
            }
            if reported.as_ref() != Some(&fault) {
                match &fault {
                    None => tracing::info!(database, replica, "a replica is in use"),
                    Some(why) => tracing::warn!(database, replica, why, "a replica is passed over"),
                }
            }
            reported = Some(fault);
            sleep(PROBE_EVERY).await;
        }
    }

    /// Why a replica cannot be used now.
    async fn fault(&self, member: &Member) -> Option<String> {
        let position = match self.primary.position().await {
            Ok(position) => position,
            Err(fault) => return Some(fault),
        };
        match timeout(PROBE_TIMEOUT, member.replica.reader_at(&position, LAG_MAX)).await {
            Ok(Ok(Some(_))) => None,
            Ok(Ok(None)) => Some(format!(
                "it is over {LAG_MAX:?} behind, or does not replicate from the primary by GTID"
            )),
            Ok(Err(failure)) => Some(failure.to_string()),
            Err(_) => Some("it does not answer in time".into()),
        }
    }
}

impl Miss {
    fn name(self) -> &'static str {
        match self {
            Self::Unusable => "unusable",
            Self::Behind => "behind",
            Self::Busy => "busy",
            Self::Failed => "failed",
        }
    }
}
