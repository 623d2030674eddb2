//! The scenarios. Each prepares a system, times a workload, and verifies the answers.

mod amended;
mod campaign;
mod crowd;
mod overload;
mod quiet;
mod redeem;
mod sale;
mod settle;
mod sold_out;

use std::{cell::RefCell, iter};

use anyhow::{Result, bail};

use crate::{
    driver::{Driver, independent},
    hongbao::Hongbao,
    op::{Answer, Item, Offer, Op, Sender},
    report::{Report, Timing},
    shape::{Scenario, Shape},
    system::System,
    tally::{Acknowledged, Balances},
};

pub use self::crowd::Crowd;

/// The money that the senders share. It pays for ten billion shares, and fits easily in one wallet.
const FUNDS: u64 = 1_000_000_000_000;

impl Scenario {
    /// Runs on the calling thread alone, so that the driver never has to wake another thread.
    pub fn run_blocking(self, hongbao: &Hongbao, shape: Shape) -> Result<Report> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(self.run(hongbao, shape))
    }

    pub async fn run(self, hongbao: &Hongbao, shape: Shape) -> Result<Report> {
        hongbao.check_ledger_is_disposable().await?;
        match self {
            Self::Amended => amended::run(&Trial::new(hongbao, shape)).await,
            Self::Settle => settle::run(&Trial::new(hongbao, shape)).await,
            Self::Lapse => sale::lapse(&Trial::new(hongbao, shape)).await,
            _ => self.run_on(hongbao, shape).await,
        }
    }

    /// Puts the same load on another system.
    pub async fn run_on(self, system: &impl System, shape: Shape) -> Result<Report> {
        let trial = &Trial::new(system, shape);
        match self {
            Self::Hot | Self::Groups | Self::Unpipelined | Self::Single => {
                crowd::run(trial, trial.offer()).await
            }
            Self::SoldOut => sold_out::run(trial).await,
            Self::Send => send(trial).await,
            Self::Campaign => campaign::to_the_end(trial).await,
            Self::Rain => campaign::rain(trial).await,
            Self::Overload => overload::run(trial).await,
            Self::Quiet => quiet::run(trial).await,
            Self::Redeem => redeem::run(trial).await,
            Self::Sale => sale::run(trial).await,
            Self::Amended => bail!("only hongbao has amendments"),
            Self::Settle | Self::Lapse => bail!("{self:?} times hongbao's work in the background"),
        }
    }
}

/// One run on one system, and all that the system has acknowledged during it.
pub struct Trial<'a, S> {
    system: &'a S,
    shape: Shape,
    acknowledged: RefCell<Acknowledged>,
}

impl<'a, S: System> Trial<'a, S> {
    pub fn new(system: &'a S, shape: Shape) -> Self {
        Self { system, shape, acknowledged: RefCell::default() }
    }

    pub async fn connect(&self, connections: u32, depth: u32) -> Result<Driver<'_, S::Link>> {
        Driver::connect(self.system, connections, depth, &self.acknowledged).await
    }

    /// Opens the shape's connections, and gives the senders their money.
    pub async fn start(&self) -> Result<Driver<'_, S::Link>> {
        let Shape { connections, depth, senders, .. } = self.shape;
        let mut driver = self.connect(connections, depth).await?;
        let amount = FUNDS / senders;
        let deposit = |sender| Op::Deposit { key: rand::random(), sender: Sender(sender), amount };
        driver.ask((0..senders).map(deposit)).await?;
        Ok(driver)
    }

    pub async fn send(
        &self,
        driver: &mut Driver<'_, S::Link>,
        offer: Offer,
        count: u64,
    ) -> Result<Vec<Item>> {
        let answers = driver.ask((0..count).map(|_| new_send(&self.shape, offer))).await?;
        let item = |answer| match answer {
            Answer::Sent(item) => Ok(item),
            answer => bail!("a send was answered with {answer:?}"),
        };
        answers.into_iter().map(item).collect()
    }

    pub async fn report(&self, timing: Timing) -> Result<Report> {
        let Acknowledged { items, tally, .. } = self.acknowledged.borrow().clone();
        let verified = timing.ops > 0 && self.system.stored(&items).await? == tally;
        Ok(Report::new(timing, verified, &self.shape))
    }

    /// What the answers have added to the claimants' balances.
    pub fn won(&self) -> Balances {
        self.acknowledged.borrow().balances
    }

    pub fn offer(&self) -> Offer {
        Offer { parts: self.shape.parts, ..Offer::of(self.shape.shares) }
    }
}

/// New envelopes, as fast as they are made.
async fn send(trial: &Trial<'_, impl System>) -> Result<Report> {
    let ops = iter::repeat_with(|| new_send(&trial.shape, trial.offer()));
    let mut sends = independent(ops, |answer| matches!(answer, Answer::Sent(_)));
    let timing = trial.start().await?.run(&mut sends, &trial.shape.pace()).await?;
    trial.report(timing).await
}

fn new_send(shape: &Shape, offer: Offer) -> Op {
    Op::Send { key: rand::random(), sender: Sender(rand::random_range(0..shape.senders)), offer }
}
