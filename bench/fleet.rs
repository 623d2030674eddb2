//! Several daemons on one database: what forwarding costs, what the permit counter saves, and how
//! far they write to the ledger at once.

use std::cell::Cell;

use anyhow::{Result, ensure};
use hongbao_loadgen::{
    driver::independent,
    hongbao::Hongbao,
    op::{Answer, Op, Sender},
    report::{Report, Timing},
    scenarios::Trial,
    shape::{Scenario, Shape},
    system::System,
    tally::Tally,
};
use mysql_async::prelude::Queryable;

use crate::{
    measure::metered,
    results::Run,
    stack::{Daemon, open_database},
};

const UNROUTED_DAEMONS: usize = 8;
const WRITERS: usize = 4;

/// All of the load goes to a second daemon, whose only peer is `home`.
pub async fn forwarded(home: &Daemon, mut pids: Vec<u32>, shape: Shape) -> Result<Run> {
    let front = home.sibling(Some(&home.hongbao.binary_address))?;
    pids.extend(front.pids());
    let run = metered(pids, Scenario::Hot.run(&front.hongbao, shape)).await?;
    let percent = front.metric("hongbao_forwarded_total")? / run.figures["ops"] * 100.0;
    ensure!(percent > 99.0, "only {percent:.0}% of the claims were forwarded");
    Ok(run)
}

/// Spreads the connections over daemons that do not know each other, and all serve one envelope.
pub async fn unrouted(first: &Daemon, mut pids: Vec<u32>, shape: Shape) -> Result<Run> {
    let others = siblings(first, UNROUTED_DAEMONS - 1, &mut pids)?;
    let fleet = Fleet::of(first, &others);
    let work = Scenario::Hot.run_on(&fleet, Shape { parts: Some(1), ..shape });
    let mut run = metered(pids, work).await?;

    let total = |name| fleet.daemons.iter().map(|daemon| daemon.metric(name)).sum::<Result<f64>>();
    // The time spent in transactions, over the time that passed, is how many were out on average.
    run.add(
        "transactions_in_flight",
        total("hongbao_commit_seconds_sum")? / run.figures["seconds"],
    );
    let committed = total(r#"hongbao_commits_total{outcome="committed""#)?;
    run.add("conflicts_percent", (1.0 - committed / total("hongbao_commits_total")?) * 100.0);
    Ok(run)
}

/// One deposit at a time on each daemon: first with one daemon, and then with several.
pub async fn writers(first: &Daemon, mut pids: Vec<u32>, shape: Shape) -> Result<Run> {
    let alone = deposit(&Fleet::of(first, &[]), shape, 0).await?;
    let others = siblings(first, WRITERS - 1, &mut pids)?;
    let work = async {
        let timing = deposit(&Fleet::of(first, &others), shape, alone.ops).await?;
        first.hongbao.await_folding().await?;
        let mut ledger = open_database(&first.hongbao.ledger_url).await?;
        let paid = ledger.query_first("SELECT COUNT(*) FROM wallets WHERE balance = 1").await?;
        let is_verified = paid == Some(alone.ops + timing.ops);
        Ok(Report::new(
            timing,
            is_verified,
            &Shape { connections: WRITERS as u32, depth: 1, ..shape },
        ))
    };
    let mut run = metered(pids, work).await?;
    run.add("one_daemon_per_sec", alone.ops_per_sec);
    run.add("times_one_daemon", run.figures["ops_per_sec"] / alone.ops_per_sec);
    Ok(run)
}

/// Pays one unit to each user from `first_user` on, over one connection to each daemon.
async fn deposit(fleet: &Fleet<'_>, shape: Shape, first_user: u64) -> Result<Timing> {
    let op = |user| Op::Deposit { key: rand::random(), sender: Sender(user), amount: 1 };
    let mut deposits = independent((first_user..).map(op), |it| matches!(it, Answer::Created(_)));
    let trial = Trial::new(fleet, shape);
    let mut driver = trial.connect(fleet.daemons.len() as u32, 1).await?;
    driver.run(&mut deposits, &shape.pace()).await
}

/// Starts daemons that do not know each other, and adds their process ids to `pids`.
fn siblings(first: &Daemon, count: usize, pids: &mut Vec<u32>) -> Result<Vec<Daemon>> {
    let others: Vec<_> = (0..count).map(|_| first.sibling(None)).collect::<Result<_>>()?;
    pids.extend(others.iter().flat_map(Daemon::pids));
    Ok(others)
}

struct Fleet<'a> {
    daemons: Vec<&'a Daemon>,
    turn: Cell<usize>,
}

impl<'a> Fleet<'a> {
    fn of(first: &'a Daemon, others: &'a [Daemon]) -> Self {
        Self { daemons: others.iter().chain([first]).collect(), turn: Cell::new(0) }
    }
}

impl System for Fleet<'_> {
    type Link = <Hongbao as System>::Link;

    async fn connect(&self) -> Result<Self::Link> {
        let turn = self.turn.replace((self.turn.get() + 1) % self.daemons.len());
        self.daemons[turn].hongbao.connect().await
    }

    async fn stored(&self, items: &[u64]) -> Result<Tally> {
        self.daemons[0].hongbao.stored(items).await
    }
}
