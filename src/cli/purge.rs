//! `hongbao purge`. `hongbao_mysql::purge` has the order of its steps.

use std::{
    cell::{Cell, RefCell},
    convert::Infallible,
    path::PathBuf,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use hongbao_audit::{
    Progress, Report, Sources,
    purged::{self, Folder, Store},
    verify_purge,
};
use hongbao_mysql::{
    Database,
    purge::{
        self, Lock, remove,
        survey::{self, Policy, Survey},
    },
    schema::{self, Meta},
};
use hongbao_rules::ledger::{Boundary, date_of};
use hongbao_types::Id;
use indicatif::{ProgressBar, ProgressStyle};
use tokio::{sync::oneshot, task::JoinHandle};

use super::archive::day_of;
use crate::{config::Config, tasks::Databases};

/// A slow database makes for a long step, which must not stop the purge for minutes.
const REST_MAX: Duration = Duration::from_secs(5);
/// How often a line of progress is printed when standard error is not a terminal.
const LINE_EVERY: Duration = Duration::from_secs(10);
const DISCREPANCIES_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Purge the UTC days before this one
    #[arg(long, value_name = "YYYY-MM-DD")]
    before: jiff::civil::Date,
    /// Where the files go. Give the same directory every time, and back it up
    #[arg(long, value_name = "DIR", default_value = "hongbao-purged")]
    dir: PathBuf,
    /// Only say whether these days can be purged
    #[arg(long)]
    dry_run: bool,
    /// Count a payout that has no report as paid, unless the webhook skipped it
    #[arg(long)]
    assume_paid: bool,
    /// Do not wait for a webhook that was once in use, and is no longer set
    #[arg(long)]
    webhook_retired: bool,
    /// Work for this share of the time, and leave the rest to the daemons
    #[arg(long, value_name = "PERCENT", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=100))]
    duty: u32,
}

struct Purger<'a> {
    args: &'a Args,
    sources: Sources<'a>,
    store: Store,
    policy: Policy,
    pace: Pace,
}

/// Shows progress between two steps, and rests in proportion to the time that the last one took.
struct Pace {
    duty: u32,
    bar: ProgressBar,
    /// The stage that was last printed, and when.
    printed: RefCell<(String, Instant)>,
    woke: Cell<Instant>,
}

pub async fn run(args: &Args, config: &Config) -> Result<()> {
    let (databases, keys) = (Databases::new(config)?, config.keyring()?);
    let (identity, ledger) = (databases.verify().await?, &*databases.ledger);
    schema::check_keys(ledger, &keys).await?;
    // `verify` passes over a SET that is down.
    let meta = Meta::read(ledger).await?;
    for set in &databases.sets {
        schema::check_pair(&meta, &Meta::read(&set.database).await?, set.number, false)?;
    }
    let is_set = config.webhook_url.is_some();
    ensure!(
        !(is_set && args.webhook_retired),
        "--webhook-retired: HONGBAO_WEBHOOK_URL is still set"
    );
    let has_webhook = is_set || (!args.webhook_retired && survey::has_had_webhook(ledger).await?);

    let sets: Vec<_> = databases.sets.iter().map(|set| &*set.database).collect();
    let purger = Purger {
        args,
        sources: Sources { ledger, sets: &sets, keys: &keys, readers: 1 },
        store: Store::new(&args.dir, &identity.ledger),
        policy: Policy { has_webhook, should_assume_paid: args.assume_paid },
        pace: Pace::new(args.duty),
    };
    let lock = hold_lock(databases.ledger.clone(), identity.ledger).await?;
    let result = tokio::select! {
        result = purger.run() => result,
        lost = lock => lost?.map(drop).context("the purge lost its lock; run it again"),
    };
    purger.pace.bar.finish_and_clear();
    result
}

/// The lock has a task of its own, because the purge blocks its thread on files and while it rests.
/// The task ends only if the lock is lost.
async fn hold_lock(
    ledger: Arc<Database>,
    ledger_id: String,
) -> Result<JoinHandle<Result<Infallible>>> {
    let (taken, is_taken) = oneshot::channel();
    let task = tokio::spawn(async move {
        let mut lock =
            Lock::take(&ledger, &ledger_id).await?.context("another purge is running")?;
        _ = taken.send(());
        Err(lock.keep().await.into())
    });
    match is_taken.await {
        Ok(()) => Ok(task),
        Err(_) => task.await?.map(|never| match never {}),
    }
}

impl Purger<'_> {
    async fn run(&self) -> Result<()> {
        let (Args { before, dry_run, .. }, ledger) = (self.args, self.sources.ledger);
        let _lock = if *dry_run { None } else { Some(self.store.lock()?) };
        let (day, purges) = (day_of(*before)?, purge::all(ledger).await?);
        let mut previous = Boundary::default();
        for purge in &purges {
            if !purge.is_finished && *dry_run {
                self.say(format!(
                    "The purge before {} is unfinished.",
                    date_of(purge.boundary.day)
                ));
            } else if !purge.is_finished {
                let folder = self.store.open(purge, self.sources.keys);
                let folder = folder.context("an unfinished purge needs its files; check --dir")?;
                self.remove(folder, &previous, &purge.boundary).await?;
            }
            previous = purge.boundary;
        }
        if Id::first_of_day(day) <= previous.first_id() {
            self.say(format!("Nothing is left to purge before {before}."));
            return Ok(());
        }

        let mut survey = Survey::new(previous, day, self.policy);
        self.look(&mut survey, &previous).await?;
        if *dry_run {
            self.say(format!("The days before {before} can be purged."));
            return Ok(());
        }
        let watch = &|stage, done, total| self.pace.step(stage, done, total);
        purge::seal(ledger, self.sources.sets, day, watch).await?;
        self.look(&mut survey, &previous).await?;
        let boundary = survey.boundary(ledger, watch).await?;
        let folder = purged::write(&self.sources, &self.store, previous, boundary, watch).await;
        let folder = folder.context("cannot write the files, so nothing was removed")?;
        self.verify(&folder).await?;
        purge::commit(ledger, &previous, &boundary, &folder.digest, self.policy.has_webhook)
            .await
            .context("cannot record the purge in the ledger; run it again")?;
        self.remove(folder, &previous, &boundary).await
    }

    /// Fails with all that stands in the way.
    async fn look(&self, survey: &mut Survey, previous: &Boundary) -> Result<()> {
        let watch = &|stage, done, total| self.pace.step(stage, done, total);
        survey.look(self.sources.ledger, self.sources.sets, watch).await?;
        let Some(first) = survey.obstacles.first() else { return Ok(()) };
        let causes = survey.obstacles.iter();
        let causes =
            causes.map(|it| format!("\n  {} stays, because {}", date_of(it.day), it.cause));
        let remedy = match first.day > previous.day {
            true => format!("The latest that works now is --before {}", date_of(first.day)),
            false => "No more days can be purged now".into(),
        };
        bail!("nothing was removed:{}\n{remedy}", String::from_iter(causes))
    }

    async fn verify(&self, folder: &Folder) -> Result<()> {
        let watch =
            |Progress { done, total, .. }, _: &Report| self.pace.step("verifying", done, total);
        let report = verify_purge(&self.sources, folder, &watch).await;
        let report = report.context("cannot verify the files, so nothing was removed")?;
        let shown = report.discrepancies.iter().take(DISCREPANCIES_SHOWN);
        ensure!(
            report.discrepancy_count == 0,
            "nothing was removed, because the audit finds discrepancies:{}\nRun `hongbao audit`",
            String::from_iter(shown.map(|it| format!("\n  {it}")))
        );
        Ok(())
    }

    /// The part of a purge that follows its record in the ledger.
    async fn remove(
        &self,
        mut folder: Folder,
        previous: &Boundary,
        boundary: &Boundary,
    ) -> Result<()> {
        let (ledger, date) = (self.sources.ledger, date_of(boundary.day));
        let watch = &|stage, done, total| self.pace.step(stage, done, total);
        let steps = async {
            self.store.keep(&mut folder)?;
            for set in self.sources.sets {
                remove::from_set(set, ledger, boundary, watch).await?;
            }
            remove::from_ledger(ledger, previous, boundary, watch).await?;
            purge::finish(ledger, boundary).await
        };
        let interrupted =
            || format!("the purge before {date} was interrupted; run it again to finish it");
        steps.await.with_context(interrupted)?;
        self.say(format!(
            "The days before {date} are purged, with {} events of the feed. Their files are in {}.",
            boundary.events - previous.events,
            folder.path().display()
        ));
        Ok(())
    }

    fn say(&self, line: String) {
        self.pace.bar.suspend(|| println!("{line}"));
    }
}

impl Pace {
    fn new(duty: u32) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>4} {msg}");
        let bar = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
        let now = Instant::now();
        Self { duty, bar, printed: (String::new(), now).into(), woke: now.into() }
    }

    /// `total` is zero if it is not known.
    fn step(&self, stage: &str, done: u64, total: u64) {
        let line = match (done, (done * 100).checked_div(total)) {
            (0, _) => stage.into(),
            (_, Some(percent)) => format!("{stage}: {percent}%"),
            (_, None) => format!("{stage}: {done} rows"),
        };
        let (printed, at) = &mut *self.printed.borrow_mut();
        if self.bar.is_hidden() && (printed != stage || at.elapsed() >= LINE_EVERY) {
            eprintln!("{line}");
            (*printed, *at) = (stage.into(), Instant::now());
        }
        self.bar.set_message(line);
        self.bar.tick();
        thread::sleep((self.woke.get().elapsed() * (100 - self.duty) / self.duty).min(REST_MAX));
        self.woke.set(Instant::now());
    }
}
