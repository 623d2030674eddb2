//! Certificates, and the rule that plain text stays on this host.

use std::{
    fs,
    net::{SocketAddr, ToSocketAddrs},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use hongbao_client::Tls;
use hongbao_mysql::{Transport, is_loopback};
use http::{Uri, uri::Scheme};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde::Deserialize;

use super::Config;

/// Every file is PEM.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct TlsConfig {
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    /// Whom to trust when calling a daemon.
    pub ca_file: Option<PathBuf>,
    pub mysql_ca_file: Option<PathBuf>,
    pub allow_plaintext: bool,
}

impl TlsConfig {
    /// What all three ports speak; `None` for plain text.
    pub(super) fn server(&self) -> Result<Option<Arc<ServerConfig>>> {
        let (cert_file, key_file) = match (&self.cert_file, &self.key_file) {
            (None, None) => return Ok(None),
            (Some(cert_file), Some(key_file)) => (cert_file, key_file),
            _ => bail!("tls: give both `cert_file` and `key_file`"),
        };
        let chain = certificates(cert_file).context("tls.cert_file")?;
        let key = PrivateKeyDer::from_pem_file(key_file).with_context(|| {
            format!("tls.key_file: no unencrypted PEM private key in {}", key_file.display())
        })?;
        let server = ServerConfig::builder_with_provider(Tls::provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key);
        let server = server.with_context(|| {
            format!("tls: cannot use {} as the key of {}", key_file.display(), cert_file.display())
        })?;
        Ok(Some(server.into()))
    }

    /// How to call a daemon; `None` for plain text.
    pub fn client(&self) -> Result<Option<Tls>> {
        let trust = |path: &Path| {
            Tls::from_ca_file(path)
                .with_context(|| format!("tls.ca_file: cannot use {}", path.display()))
        };
        self.ca_file.as_deref().map(trust).transpose()
    }

    /// How to call the databases.
    pub fn mysql(&self) -> Result<Transport> {
        let roots = self.mysql_ca_file.as_deref().map_or(Ok(Vec::new()), certificates);
        let roots = roots.context("tls.mysql_ca_file")?;
        Ok(Transport { roots, allow_plaintext: self.allow_plaintext })
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let unreadable = || format!("cannot read {}", path.display());
    let mut pem = fs::read(path).with_context(unreadable)?;
    // MySQL ends its files with a zero byte, which would hide a certificate that is appended.
    pem.retain(|&byte| byte != 0);
    let all = CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>();
    let all = all.with_context(unreadable)?;
    ensure!(!all.is_empty(), "{} holds no PEM certificate", path.display());
    Ok(all)
}

impl Config {
    /// Refuses to send events or the peers' key to another host in plain text.
    pub(super) fn check_outgoing(&self) -> Result<()> {
        let webhook = self.webhook_url.as_ref().and_then(|url| url.expose().parse::<Uri>().ok());
        let webhook = webhook.filter(|url| url.scheme() == Some(&Scheme::HTTP));
        let peers = self.peers.iter().chain(&self.peers_dns).filter(|_| self.tls.ca_file.is_none());
        let peers = peers.filter_map(|peer| Some((peer.parse().ok()?, "set `tls.ca_file`")));
        for (url, remedy) in
            webhook.map(|url| (url, "use an https webhook")).into_iter().chain(peers)
        {
            let host = url.host().unwrap_or_default();
            ensure!(
                is_loopback(host) || self.tls.allow_plaintext,
                "{host} is beyond loopback, so others on the network could read what is sent to it; \
                 {remedy}, or on a network that you trust set HONGBAO_ALLOW_PLAINTEXT=true"
            );
        }
        Ok(())
    }

    /// Where to listen for HTTP, the binary protocol and operators.
    pub fn addresses(&self) -> Result<[SocketAddr; 3]> {
        Ok([
            self.address(&self.http).context("HONGBAO_HTTP")?,
            self.address(&self.binary).context("HONGBAO_BINARY")?,
            self.address(&self.admin).context("HONGBAO_ADMIN")?,
        ])
    }

    fn address(&self, text: &str) -> Result<SocketAddr> {
        let address = text.to_socket_addrs().ok().and_then(|mut found| found.next());
        let address = address.with_context(|| {
            format!("`{text}` is not a HOST:PORT, such as 127.0.0.1:8680 or [::1]:8680")
        })?;
        let is_private = address.ip().to_canonical().is_loopback() || self.tls.cert_file.is_some();
        ensure!(
            is_private || self.tls.allow_plaintext,
            "{text} is beyond loopback, so API keys would cross the network in the clear; set \
             `tls.cert_file` and `tls.key_file`, or on a network that you trust \
             HONGBAO_ALLOW_PLAINTEXT=true"
        );
        Ok(address)
    }
}
