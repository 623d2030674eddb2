//! The servers that one database URL names, and which of them is the primary.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use mysql_async::{Opts, OptsBuilder, SslOpts, UrlError};
use rustls::pki_types::CertificateDer;

/// One server, or the members of a replicated group.
pub struct Hosts {
    members: Vec<Opts>,
    /// The member to prefer when several take writes.
    preferred: AtomicUsize,
}

impl Hosts {
    /// Reads `mysql://USER:PASSWORD@HOST:PORT,HOST:PORT/DATABASE` as a URL for each host.
    pub fn new(url: &str) -> Result<Self> {
        let (before, rest) = url.split_at(url.rfind('@').map_or(0, |at| at + 1));
        let (hosts, after) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let members =
            hosts.split(',').map(|host| parse(&format!("{before}{}{after}", host.trim())));
        Ok(Self { members: members.collect::<Result<_>>()?, preferred: 0.into() })
    }

    pub fn twin(&self) -> Self {
        Self { members: self.members.clone(), preferred: self.preferred.load(Relaxed).into() }
    }

    pub fn trust(&mut self, roots: &[CertificateDer]) {
        for member in self.members.iter_mut().filter(|_| !roots.is_empty()) {
            let roots = roots.iter().map(|root| root.to_vec().into()).collect();
            let tls = SslOpts::default().with_disable_built_in_roots(true).with_root_certs(roots);
            *member = OptsBuilder::from_opts(member.clone()).ssl_opts(tls).into();
        }
    }

    pub fn is_group(&self) -> bool {
        self.members.len() > 1
    }

    /// Every member with its number, the preferred one first.
    pub fn candidates(&self) -> impl Iterator<Item = (usize, &Opts)> {
        self.members
            .iter()
            .enumerate()
            .cycle()
            .skip(self.preferred.load(Relaxed))
            .take(self.members.len())
    }

    pub fn prefer(&self, member: usize) {
        self.preferred.store(member, Relaxed);
    }

    /// A primary that is cut off from its group still looks writable, and only hangs. So after a
    /// time-out the others are asked first.
    pub fn doubt_preferred(&self) {
        self.prefer((self.preferred.load(Relaxed) + 1) % self.members.len());
    }

    /// Where it is, without the credentials.
    pub fn name(&self) -> String {
        let address = |opts: &Opts| format!("{}:{}", opts.ip_or_hostname(), opts.tcp_port());
        let addresses: Vec<String> = self.members.iter().map(address).collect();
        format!("{}/{}", addresses.join(","), self.members[0].db_name().unwrap_or_default())
    }
}

fn parse(url: &str) -> Result<Opts> {
    // An @ beyond the host means that the rest of a password would be dialled, and shown.
    let address = url.split_once("://").map_or(url, |(_, address)| address);
    let is_cut = address.split_once(['/', '?', '#']).is_some_and(|(_, end)| end.contains('@'));
    // The library's errors may quote the URL, and with it the password.
    let opts = Opts::from_url(url);
    ensure!(
        is_cut || !matches!(opts, Err(UrlError::UnknownParameter { .. })),
        "a MySQL URL needs no options, such as another driver's `charset`: remove what follows `?`"
    );
    let opts = opts.ok().filter(|_| !is_cut).context(
        "a MySQL URL is mysql://USER:PASSWORD@HOST:PORT/DATABASE, with any of / ? # % in the \
             password percent-encoded",
    )?;
    ensure!(opts.db_name().is_some(), "a MySQL URL must end with /DATABASE");
    let host = opts.ip_or_hostname().trim_matches(['[', ']']).to_owned();
    let opts = OptsBuilder::from_opts(opts)
        .ip_or_hostname(host)
        .prefer_socket(false)
        .stmt_cache_size(0)
        .max_allowed_packet(Some(1 << 30))
        .wait_timeout(Some(3));
    Ok(opts.into())
}
