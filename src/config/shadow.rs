//! The settings of the shadow deployment, which rehearsals run against.

use super::{Config, Secret};

/// The shadow's cache is this many times smaller than the real one, and is extra memory.
const CACHE_DIVISOR: usize = 4;

impl Config {
    /// The same daemon with other databases, other secrets, only the shadow keys, and neither a
    /// webhook nor a rolling audit.
    pub fn shadow(&self) -> Option<Self> {
        let derive = |secret: &Secret| Secret(format!("shadow of {}", secret.0));
        Some(Self {
            is_shadow: true,
            mysql_url: Some(self.shadow_mysql_url.clone()?),
            replica_urls: Vec::new(),
            sets: self.shadow_sets.clone(),
            shadow_mysql_url: None,
            shadow_sets: Vec::new(),
            api_key: None,
            webhook_url: None,
            audit_interval_secs: 0,
            secret: self.secret.as_ref().map(derive),
            other_secrets: self.other_secrets.iter().map(derive).collect(),
            cache_mib: self.cache_mib.div_ceil(CACHE_DIVISOR),
            ..self.clone()
        })
    }

    /// The deployment that `api_key` belongs to, for commands that open its databases.
    pub fn of_api_key(self) -> Self {
        let is_shadow =
            self.api_keys.iter().any(|key| key.shadow && Some(&key.key) == self.api_key.as_ref());
        match self.shadow().filter(|_| is_shadow) {
            Some(shadow) => Self { api_key: self.api_key, ..shadow },
            None => self,
        }
    }
}
