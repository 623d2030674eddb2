//! `hongbao dev`: a whole private deployment under one directory.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{block_on, migrate};
use crate::{
    app::{self, Daemon},
    config::{Config, Secret},
    sandbox::{self, Memcached, Mysql},
    store::schema,
};

#[derive(clap::Args)]
pub struct Args {
    /// Where the data, the key and the secret are kept
    #[arg(long, default_value = ".hongbao")]
    dir: PathBuf,
}

pub fn run(args: &Args, config: Config) -> Result<()> {
    app::start_logging();
    eprintln!("Starting a private database in {} ...", args.dir.display());
    let mysql = Mysql::start(&args.dir.join("mysql"))?;
    let memcached = Memcached::start()?;
    let kept = |name: &str| sandbox::kept_secret(&args.dir.join(name)).map(Secret::from);
    // Nothing from the environment may lead a private deployment to other servers.
    let config = Config {
        mysql_url: Some(mysql.url().into()),
        sets: Vec::new(),
        peers: Vec::new(),
        shadow_mysql_url: None,
        memcached: memcached.address(),
        api_key: Some(config.api_key.clone().map_or_else(|| kept("api-key"), Ok)?),
        secret: Some(kept("secret")?),
        ..config
    };
    block_on(async {
        let (databases, _) = migrate::migrate(&migrate::Args::default(), &config).await?;
        schema::record(&databases.ledger, &[("dev", "")]).await?;
        let daemon = Daemon::start(&config).await?;
        greet(&daemon, &config, &args.dir)?;
        daemon.run().await;
        Ok(())
    })
}

fn greet(daemon: &Daemon, config: &Config, dir: &Path) -> Result<()> {
    let (Daemon { http, binary, admin, .. }, key) = (daemon, config.api_key()?.expose());
    let settings = dir.join("env");
    let variables = [
        ("MYSQL_URL", config.mysql_url()?.expose()),
        ("MEMCACHED", &config.memcached),
        ("HTTP", &http.to_string()),
        ("BINARY", &binary.to_string()),
        ("ADMIN", &admin.to_string()),
        ("API_KEY", key),
        ("SECRET", config.secret.as_ref().map_or("", Secret::expose)),
    ];
    let exports = variables
        .map(|(name, value)| format!("export HONGBAO_{name}='{}'\n", value.replace('\'', r"'\''")));
    sandbox::write_private(&settings, &exports.concat())?;
    println!(
        r#"
hongbao is ready. Ctrl-C stops it, and the data stays.

  HTTP     http://{http}
  binary   {binary}
  admin    http://{admin}
  API key  {key}

Give Alice 100.00:

  curl -s http://{http}/v1/users/alice/deposits -H 'Authorization: Bearer {key}' -H 'Idempotency-Key: first-deposit' -d '{{"amount": 10000}}'

To use the other commands in another shell:

  . '{}'
"#,
        std::path::absolute(settings)?.display()
    );
    Ok(())
}
