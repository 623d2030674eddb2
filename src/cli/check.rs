//! `hongbao check`: every check that `serve` makes, without stopping at the first fault.

use std::process::ExitCode;

use anyhow::Result;
use hongbao_mysql::schema;

use crate::{
    config::{Access, Config},
    daemon,
    net::Backend,
    tasks::{self, Databases},
};

pub async fn run(config: &Config) -> Result<ExitCode> {
    daemon::raise_limits();
    let backend = match Backend::probe() {
        Backend::IoUring => "io_uring".to_owned(),
        Backend::Epoll(reason) => format!("epoll, because {reason}"),
    };
    let mut checks = vec![
        ("keys", Access::new(config).map(drop)),
        ("addresses", config.addresses().map(drop)),
        ("webhook", tasks::Receiver::new(config).map(drop)),
        (&backend, Ok(())),
        ("mysql", check_databases(config).await),
        ("memcached", tasks::probe_memcached(&config.memcached).await),
    ];
    if let Some(shadow) = config.shadow() {
        checks.push(("shadow", check_databases(&shadow).await));
    }
    for (name, result) in &checks {
        match result {
            Ok(()) => println!("ok    {name}"),
            Err(error) => println!("FAIL  {name}: {error:#}"),
        }
    }
    Ok(if checks.iter().all(|(_, result)| result.is_ok()) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

async fn check_databases(config: &Config) -> Result<()> {
    let databases = Databases::new(config)?;
    // The servers come before the format, so that an operator can check them before an upgrade.
    for database in
        [&databases.ledger].into_iter().chain(databases.sets.iter().map(|set| &set.database))
    {
        database.insist_on_fitness();
        schema::now(database).await?;
    }
    databases.verify().await?;
    databases.check_replicas().await?;
    match config.keyring() {
        Ok(keys) => schema::check_keys(&databases.ledger, &keys).await,
        Err(_) => Ok(()),
    }
}
