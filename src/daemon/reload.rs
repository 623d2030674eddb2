//! Reloads the settings at SIGHUP. It applies all that can change while running, or none on an error.

use std::path::PathBuf;

use anyhow::Result;
use hongbao_mysql::schema;
use tokio::signal::unix::Signal;

use super::realm::Realm;
use crate::{
    config::{Access, Config, SetConfig},
    tasks::Databases,
};

pub struct Reloader {
    pub path: Option<PathBuf>,
    pub running: Config,
    pub real: Realm,
    pub shadow: Option<Realm>,
}

impl Reloader {
    pub async fn run(mut self, mut hangups: Signal) {
        let count = |result| metrics::counter!("hongbao_reloads_total", "result" => result);
        let (applied, refused) = (count("applied"), count("refused"));
        while hangups.recv().await.is_some() {
            match self.reload().await {
                Ok(pending) => {
                    if !pending.is_empty() {
                        tracing::warn!("these changes need a restart: {}", pending.join(", "));
                    }
                    tracing::info!("reloaded");
                    applied.increment(1);
                }
                Err(error) => {
                    tracing::error!("not reloaded, and the old settings stay: {error:#}");
                    refused.increment(1);
                }
            }
        }
    }

    /// Returns the settings that were left as they are. The databases are asked only about what has
    /// changed, so a key can be withdrawn while they are down.
    async fn reload(&mut self) -> Result<Vec<&'static str>> {
        let mut next = Config::load(self.path.as_deref())?;
        let pending = keep_fixed(&mut next, &self.running)?;
        let real = prepare(&self.real, &next, &self.running).await?;
        if let (Some(realm), Some(next), Some(running)) =
            (&self.shadow, next.shadow(), self.running.shadow())
        {
            prepare(realm, &next, &running).await?();
        }
        real();
        self.running = next;
        Ok(pending)
    }
}

/// Does all that can fail, and returns the step that puts the settings in force.
async fn prepare(realm: &Realm, next: &Config, running: &Config) -> Result<impl FnOnce() + use<>> {
    let (access, tls) = (Access::new(next)?, next.tls.client()?);
    let mut databases = None;
    if next.sets()? != running.sets()? {
        databases.insert(Databases::new(next)?).verify().await?;
    }
    if !access.keys.key_ids().eq(realm.handles.bus.access.load_full().keys.key_ids()) {
        schema::admit_keys(&realm.handles.ledger, &access.keys).await?;
    }
    let (realm, next) = (realm.clone(), next.clone());
    Ok(move || {
        realm.handles.bus.access.store(access.into());
        if let Some(databases) = databases {
            realm.adopt_sets(databases);
        }
        realm.peers.adopt(&next, tls);
    })
}

/// Undoes the changes that only a restart can make, and names them.
fn keep_fixed(next: &mut Config, running: &Config) -> Result<Vec<&'static str>> {
    let mut pending = Vec::new();
    macro_rules! keep {
        ($($($field:ident).+),+) => {$(
            if next.$($field).+ != running.$($field).+ {
                next.$($field).+.clone_from(&running.$($field).+);
                pending.push(stringify!($($field).+));
            }
        )+};
    }
    keep!(mysql_url, memcached, http, binary, admin, tls.mysql_ca_file);
    keep!(replica_urls, shadow_mysql_url, shadow_sets);
    if next.peers_dns != running.peers_dns {
        // `peers_dns` replaces `peers`, so neither changes until a restart.
        keep!(peers_dns, peers);
    }
    keep!(audit_interval_secs, webhook_url, webhook_secret, webhook_events_per_sec);
    keep!(cache_mib, connections_max, backlog_entries_max);
    if next.tls.cert_file.is_some() != running.tls.cert_file.is_some() {
        next.tls.clone_from(&running.tls);
        pending.push("turning TLS on or off");
    }
    let (sets, next_sets) = (running.sets()?, next.sets()?);
    let urls = |set: &SetConfig| (set.url.clone(), set.replica_urls.clone());
    if !sets.iter().map(urls).eq(next_sets.iter().take(sets.len()).map(urls)) {
        next.sets = sets;
        pending.push("sets, other than new ones and weights");
    }
    Ok(pending)
}
