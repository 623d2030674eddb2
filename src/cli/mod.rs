//! The subcommands.

mod api;
mod archive;
mod audit;
pub mod bench;
mod check;
mod dev;
mod manual;
mod migrate;
mod purge;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::{config::Config, daemon};

/// Red envelopes, campaign budgets and flash sales, durable in MySQL.
#[derive(Parser)]
#[command(name = "hongbao", version)]
struct Cli {
    /// A TOML file of settings, which HONGBAO_* variables override
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start a private MySQL and memcached, and serve on them
    Dev(dev::Args),
    /// Create or upgrade the schema
    Migrate(migrate::Args),
    /// Run the daemon in the foreground
    Serve,
    /// Check the settings, io_uring, the databases and memcached
    Check,
    /// Prove the money rules from the databases
    Audit(audit::Args),
    /// Move closed, settled days out of the hot tables
    Archive(archive::Args),
    /// Write the history of closed days to files, and remove it from the databases
    Purge(purge::Args),
    /// Load a running daemon, then read back and check what it answered
    Bench(bench::Args),
    #[command(flatten)]
    Api(api::Command),
    /// Print the script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command into a directory
    Manual { dir: PathBuf },
}

pub fn main() -> ExitCode {
    // A panic would end only its own thread, and leave a daemon that half works.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
    run(Cli::parse()).unwrap_or_else(|error| {
        eprintln!("hongbao: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(cli: Cli) -> Result<ExitCode> {
    let config = Config::load(cli.config.as_deref())?;
    match cli.command {
        Command::Dev(args) => dev::run(&args, config)?,
        Command::Migrate(args) => block_on(migrate::run(&args, &config))?,
        Command::Serve => block_on(async {
            daemon::start_logging();
            daemon::serve(config, cli.config).await
        })?,
        Command::Api(command) => block_on(api::run(command, &config))?,
        Command::Archive(args) => block_on(archive::run(&args, &config.of_api_key()))?,
        Command::Purge(args) => block_on(purge::run(&args, &config.of_api_key()))?,
        Command::Bench(args) => bench::run(&args, &config.of_api_key())?,
        Command::Completions { shell } => manual::print_completions(Cli::command(), shell)?,
        Command::Manual { dir } => manual::write_pages(Cli::command(), &dir)?,
        Command::Audit(args) => return block_on(audit::run(&args, &config.of_api_key())),
        Command::Check => return block_on(check::run(&config)),
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs a command on tokio. It gets few threads, because they mostly wait for other servers.
fn block_on<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    let threads = (std::thread::available_parallelism()?.get() / 2).clamp(1, 8);
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(threads).thread_name("backend").enable_all().build()?;
    let result = runtime.block_on(command);
    // Some tasks have threads of their own, and would panic at a timer of a runtime that has stopped.
    std::mem::forget(runtime);
    result
}
