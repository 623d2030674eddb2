//! Opens and verifies the configured databases, for the daemon and for the commands.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use hongbao_mysql::{
    Database, Watch,
    schema::{self, Meta},
};
use hongbao_types::Currency;

use super::{replicas::Replicas, sets::Set};
use crate::config::{Config, Secret};

pub struct Databases {
    pub ledger: Arc<Database>,
    /// The ledger's.
    pub replicas: Arc<Replicas>,
    pub sets: Vec<Arc<Set>>,
    is_shadow: bool,
}

/// What a ledger records of its deployment.
pub struct Identity {
    pub ledger: String,
    pub currency: Currency,
}

impl Databases {
    /// Connects to nothing yet.
    pub fn new(config: &Config) -> Result<Self> {
        let transport = config.tls.mysql()?;
        let open = |url: &Secret| Database::new(url.expose(), &transport);
        let ledger = Arc::new(open(config.mysql_url()?).context("HONGBAO_MYSQL_URL")?);
        let replicas =
            Replicas::new("ledger".into(), ledger.clone(), &config.replica_urls, &transport)?;
        let mut sets = Vec::new();
        for (number, set) in (0..).zip(config.sets()?) {
            let (name, is_ledger) = (format!("SET {number}"), set.url == *config.mysql_url()?);
            let database = match is_ledger {
                true => ledger.clone(),
                false => Arc::new(open(&set.url).context(name.clone())?),
            };
            let replicas = match is_ledger && set.replica_urls.is_empty() {
                true => replicas.clone(),
                false => Replicas::new(name, database.clone(), &set.replica_urls, &transport)?,
            };
            sets.push(Arc::new(Set::new(number, database, replicas, set.weight)));
        }
        Ok(Self { ledger, replicas, sets, is_shadow: config.is_shadow })
    }

    /// Fails unless every replica could serve a read now. A daemon starts all the same.
    pub async fn check_replicas(&self) -> Result<()> {
        for replicas in self.sets.iter().map(|set| &set.replicas).chain([&self.replicas]) {
            replicas.check().await?;
        }
        Ok(())
    }

    pub async fn migrate(&self, currency: &Currency, watch: Watch<'_>) -> Result<()> {
        let sets: Vec<&Database> = self.sets.iter().map(|set| &*set.database).collect();
        schema::migrate(&self.ledger, &sets, currency, self.is_shadow, watch).await
    }

    /// Refuses databases that are unfit to serve, not migrated, or from different deployments. A SET
    /// that cannot be reached stays out of service until it answers, and does not stop the others.
    pub async fn verify(&self) -> Result<Identity> {
        self.ledger.insist_on_fitness();
        let meta = Meta::read(&self.ledger).await?;
        meta.check_format()?;
        meta.check_realm(self.is_shadow)?;
        let (known, listed) = (meta.sets(), self.sets.len());
        ensure!(known <= listed, "the ledger has {known} SETs, and HONGBAO_SETS lists {listed}");
        for set in &self.sets {
            set.database.insist_on_fitness();
            match schema::now(&set.database).await {
                Ok(_) => set.verify(&self.ledger).await.map(|()| set.mark_healthy())?,
                Err(failure) if set.database.fault().is_some() => return Err(failure.into()),
                Err(failure) => tracing::warn!(set = set.number, %failure, "a SET is down"),
            }
        }
        let identity =
            || Some(Identity { ledger: meta.get("id")?.into(), currency: meta.currency()? });
        identity().context("the ledger records no currency; run `hongbao migrate`")
    }
}
