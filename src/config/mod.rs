//! Settings: a TOML file, overridden by the environment.

mod access;
mod environment;
mod limits;
mod shadow;
mod tls;

use std::{fmt, fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use self::environment::{flag, secret_variable, variable};
pub use self::{
    access::{Access, Caller, KeyDigest},
    limits::{LimitsConfig, Rate},
    tls::TlsConfig,
};
use hongbao_rules::format::Keyring;
use hongbao_types::{Id, Scope};

/// `conf/hongbao.toml` explains each setting.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    pub mysql_url: Option<Secret>,
    pub replica_urls: Vec<Secret>,
    pub sets: Vec<SetConfig>,
    pub peers: Vec<String>,
    pub peers_dns: Option<String>,
    pub shadow_mysql_url: Option<Secret>,
    pub shadow_sets: Vec<SetConfig>,
    /// Whether these are the settings that [`Config::shadow`] gives.
    #[serde(skip)]
    pub is_shadow: bool,
    pub memcached: String,
    pub http: String,
    pub binary: String,
    pub admin: String,
    pub api_key: Option<Secret>,
    pub api_keys: Vec<ApiKey>,
    pub secret: Option<Secret>,
    pub other_secrets: Vec<Secret>,
    pub cache_mib: usize,
    pub connections_max: usize,
    pub backlog_entries_max: u64,
    pub audit_interval_secs: u32,
    pub webhook_url: Option<Secret>,
    pub webhook_secret: Option<Secret>,
    pub webhook_events_per_sec: Option<u32>,
    pub tls: TlsConfig,
    pub limits: LimitsConfig,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetConfig {
    pub url: Secret,
    #[serde(default)]
    pub replica_urls: Vec<Secret>,
    /// Its portion of new envelopes; zero drains it.
    #[serde(default = "SetConfig::weight_by_default")]
    pub weight: u32,
    /// The daemons that are nearest to this SET, and so should serve its envelopes.
    #[serde(default)]
    pub peers: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApiKey {
    pub name: String,
    pub key: Secret,
    pub scopes: Vec<Scope>,
    /// In place of `limits.api_key`.
    pub limit: Option<Rate>,
    /// Its calls go to the shadow databases.
    #[serde(default)]
    pub shadow: bool,
}

/// Text that stays out of logs.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub struct Secret(String);

impl Default for Config {
    fn default() -> Self {
        Self {
            mysql_url: None,
            replica_urls: Vec::new(),
            sets: Vec::new(),
            peers: Vec::new(),
            peers_dns: None,
            shadow_mysql_url: None,
            shadow_sets: Vec::new(),
            is_shadow: false,
            memcached: "127.0.0.1:11211".into(),
            http: "127.0.0.1:8680".into(),
            binary: "127.0.0.1:8681".into(),
            admin: "127.0.0.1:8682".into(),
            api_key: None,
            api_keys: Vec::new(),
            secret: None,
            other_secrets: Vec::new(),
            cache_mib: crate::resources::cache_mib(),
            connections_max: 16_384,
            backlog_entries_max: 50_000_000,
            audit_interval_secs: 3_600,
            webhook_url: None,
            webhook_secret: None,
            webhook_events_per_sec: None,
            tls: TlsConfig::default(),
            limits: LimitsConfig::default(),
        }
    }
}

impl Config {
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let mut config = path.map_or_else(|| Ok(Self::default()), Self::read)?;
        config.apply_environment()?;
        ensure!(config.sets.len() <= Id::SETS_MAX, "sets: at most {}", Id::SETS_MAX);
        ensure!((1..1 << 30).contains(&config.cache_mib), "cache_mib: must be from 1 to 2^30");
        ensure!(config.connections_max > 0, "connections_max: must be at least 1");
        for peer in config.sets.iter().flat_map(|set| &set.peers) {
            ensure!(config.peers.contains(peer), "a SET names {peer}, which is not in `peers`");
        }
        ensure!(
            config.peers.is_empty() || config.peers_dns.is_none(),
            "set `peers` or `peers_dns`, not both"
        );
        let listed = config.peers.iter().map(|peer| ("peers", peer));
        for (setting, peer) in listed.chain(config.peers_dns.iter().map(|it| ("peers_dns", it))) {
            let is_whole = |(host, port): (&str, &str)| {
                !host.is_empty() && !host.contains(['/', ',', ' ']) && port.parse::<u16>().is_ok()
            };
            let is_valid = peer.rsplit_once(':').is_some_and(is_whole);
            ensure!(is_valid, "{setting}: `{peer}` is not a HOST:PORT");
        }
        let has_shadow_key = config.api_keys.iter().any(|key| key.shadow);
        ensure!(
            !has_shadow_key || config.shadow_mysql_url.is_some(),
            "a shadow key needs `shadow_mysql_url`"
        );
        Ok(config)
    }

    fn read(path: &Path) -> Result<Self> {
        let text =
            fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        // The library's own message shows the line and quotes the value, which may be a secret.
        toml::from_str(&text).or_else(|error: toml::de::Error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = before.split(|byte| *byte == b'\n').count();
            let message = error.message();
            let expected = message.rfind("expected ").filter(|_| message.starts_with("invalid "));
            bail!("{}, line {line}: {}", path.display(), &message[expected.unwrap_or(0)..])
        })
    }

    fn apply_environment(&mut self) -> Result<()> {
        for (name, setting) in [
            ("HONGBAO_MYSQL_URL", &mut self.mysql_url),
            ("HONGBAO_SHADOW_MYSQL_URL", &mut self.shadow_mysql_url),
            ("HONGBAO_API_KEY", &mut self.api_key),
            ("HONGBAO_SECRET", &mut self.secret),
            ("HONGBAO_WEBHOOK_URL", &mut self.webhook_url),
            ("HONGBAO_WEBHOOK_SECRET", &mut self.webhook_secret),
        ] {
            *setting = secret_variable(name)?.map(Secret::from).or(setting.take());
        }
        for (name, setting) in [
            ("HONGBAO_MEMCACHED", &mut self.memcached),
            ("HONGBAO_HTTP", &mut self.http),
            ("HONGBAO_BINARY", &mut self.binary),
            ("HONGBAO_ADMIN", &mut self.admin),
        ] {
            *setting = variable(name)?.unwrap_or_else(|| setting.clone());
        }
        for (name, setting) in [
            ("HONGBAO_TLS_CERT_FILE", &mut self.tls.cert_file),
            ("HONGBAO_TLS_KEY_FILE", &mut self.tls.key_file),
            ("HONGBAO_TLS_CA_FILE", &mut self.tls.ca_file),
            ("HONGBAO_MYSQL_CA_FILE", &mut self.tls.mysql_ca_file),
        ] {
            *setting = variable(name)?.map(Into::into).or(setting.take());
        }
        self.tls.allow_plaintext =
            flag("HONGBAO_ALLOW_PLAINTEXT")?.unwrap_or(self.tls.allow_plaintext);
        if let Some(urls) = secret_variable("HONGBAO_SETS")? {
            self.sets = split_urls(&urls).into_iter().map(SetConfig::at).collect();
        }
        if let Some(urls) = secret_variable("HONGBAO_REPLICA_URLS")? {
            self.replica_urls = split_urls(&urls);
        }
        self.peers_dns = variable("HONGBAO_PEERS_DNS")?.or(self.peers_dns.take());
        if let Some(peers) = variable("HONGBAO_PEERS")? {
            let peers = peers.split(',').map(str::trim).filter(|peer| !peer.is_empty());
            self.peers = peers.map(Into::into).collect();
        }
        if let Some(lines) = secret_variable("HONGBAO_OTHER_SECRETS")? {
            self.other_secrets = secrets(lines.lines()).collect();
        }
        Ok(())
    }

    pub fn mysql_url(&self) -> Result<&Secret> {
        self.mysql_url.as_ref().context(
            "set HONGBAO_MYSQL_URL to mysql://USER:PASSWORD@HOST:PORT/DATABASE, or try `hongbao dev`",
        )
    }

    /// The key that the commands call the daemon with.
    pub fn api_key(&self) -> Result<&Secret> {
        self.api_key.as_ref().context("set HONGBAO_API_KEY to a key that the daemon knows")
    }

    /// Without a list, the ledger's database is also the one SET.
    pub fn sets(&self) -> Result<Vec<SetConfig>> {
        match self.sets.as_slice() {
            [] => Ok(vec![SetConfig::at(self.mysql_url()?.clone())]),
            sets => Ok(sets.to_vec()),
        }
    }

    pub fn keyring(&self) -> Result<Keyring> {
        let remedy =
            "set HONGBAO_SECRET to 32 characters or more, such as `openssl rand -hex 32` prints";
        let secret = self.secret.as_ref().filter(|secret| secret.0.chars().count() >= 32);
        let others = self.other_secrets.iter().map(Secret::expose);
        Ok(Keyring::new(secret.context(remedy)?.expose(), others))
    }
}

/// A comma also stands between the hosts of one URL.
fn split_urls(urls: &str) -> Vec<Secret> {
    let urls = urls.replace("mysql://", "\nmysql://");
    secrets(urls.lines().map(|url| url.trim_end_matches([',', ' ']))).collect()
}

fn secrets<'a>(pieces: impl Iterator<Item = &'a str>) -> impl Iterator<Item = Secret> {
    pieces.map(|piece| Secret::from(piece.to_owned())).filter(|secret| !secret.0.is_empty())
}

impl SetConfig {
    fn at(url: Secret) -> Self {
        Self { url, replica_urls: Vec::new(), weight: Self::weight_by_default(), peers: Vec::new() }
    }

    fn weight_by_default() -> u32 {
        1
    }
}

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    /// A pasted secret often ends in a newline.
    fn from(text: String) -> Self {
        Self(text.trim().to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("…")
    }
}
