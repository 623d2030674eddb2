//! New users claiming from open envelopes or ordering from sales, which are replaced as they run out.

use std::collections::VecDeque;

use anyhow::{Result, ensure};
use hongbao_types::Code;

use super::{Trial, new_send};
use crate::{
    driver::{Driver, Workload},
    op::{Answer, Item, Offer, Op, User},
    report::{Report, Timing},
    shape::Shape,
    system::System,
};

pub async fn run(trial: &Trial<'_, impl System>, offer: Offer) -> Result<Report> {
    let mut driver = trial.start().await?;
    let mut crowd = Crowd::endless(trial, &mut driver, offer).await?;
    let timing = driver.run(&mut crowd, &trial.shape.pace()).await?;
    crowd.report(trial, timing).await
}

pub struct Crowd {
    shape: Shape,
    offer: Offer,
    open: Vec<Open>,
    /// Sent ahead, so that no claim waits for a send.
    spares: VecDeque<Item>,
    sends_owed: u64,
    sends_left: u64,
    claims_left: u64,
    next_turn: u64,
    used: Vec<u64>,
}

/// An envelope, and the turns of the users who are still to claim from it.
struct Open {
    item: Item,
    turn: u64,
    end: u64,
}

impl Crowd {
    /// Sends the first envelopes, for a crowd that claims until the run's time is up.
    pub async fn endless<S: System>(
        trial: &Trial<'_, S>,
        driver: &mut Driver<'_, S::Link>,
        offer: Offer,
    ) -> Result<Self> {
        let shape = trial.shape;
        let spares = 1 + shape.in_flight() / offer.shares;
        let items = trial.send(driver, offer, shape.open + spares).await?;
        let mut crowd = Self::new(shape, offer, items, u64::MAX)?;
        if shape.open > 1 {
            // Start each envelope partway, so that they run out at a steady rate from the start.
            for open in &mut crowd.open {
                open.turn = rand::random_range(open.turn..open.end);
            }
        }
        Ok(crowd)
    }

    /// A crowd that makes only so many claims.
    pub fn new(shape: Shape, offer: Offer, items: Vec<Item>, claims: u64) -> Result<Self> {
        let mut crowd = Self {
            shape,
            offer,
            open: Vec::new(),
            sends_owed: 0,
            sends_left: claims.div_ceil(offer.shares).saturating_sub(items.len() as u64),
            spares: items.into(),
            claims_left: claims,
            next_turn: 0,
            used: Vec::new(),
        };
        let needed = crowd.claims_per_envelope();
        ensure!(shape.users >= needed, "--users: one envelope needs {needed} different users");
        crowd.open_spares();
        Ok(crowd)
    }

    /// Ends the next run after this many claims. A later run goes on with the next user.
    pub fn stop_after(&mut self, claims: u64) {
        self.claims_left = claims;
    }

    pub async fn report(&self, trial: &Trial<'_, impl System>, timing: Timing) -> Result<Report> {
        let envelopes = self.used.iter().map(u64::to_string).collect();
        Ok(Report { envelopes, ..trial.report(timing).await? })
    }

    /// With a win rate, half of the attempts that would empty the envelope, so that it never sells
    /// out.
    fn claims_per_envelope(&self) -> u64 {
        let Offer { shares, unclaimed, win_rate, .. } = self.offer;
        win_rate.map_or(shares - unclaimed, |rate| (shares as f64 / rate / 2.0) as u64)
    }

    fn open_spares(&mut self) {
        while (self.open.len() as u64) < self.shape.open
            && let Some(item) = self.spares.pop_front()
        {
            let turn = self.next_turn;
            self.next_turn += self.claims_per_envelope();
            self.open.push(Open { item, turn, end: self.next_turn });
        }
    }
}

impl Workload for Crowd {
    fn next(&mut self) -> Option<Op> {
        if self.claims_left == 0 {
            return None;
        }
        if self.sends_owed > 0 && self.sends_left > 0 {
            self.sends_owed -= 1;
            self.sends_left -= 1;
            return Some(new_send(&self.shape, self.offer));
        }
        let index = match self.open.len() {
            0 => return None,
            1 => 0,
            count => rand::random_range(0..count),
        };
        let open = &mut self.open[index];
        let (item, user) = (open.item, User::at(open.turn, self.shape.users));
        let op = match self.offer.hold_secs {
            None => Op::Claim { item, user },
            Some(_) => Op::Order { key: rand::random(), item, user },
        };
        if self.shape.open == 1 && self.used.last() != Some(&open.item.id) {
            self.used.push(open.item.id);
        }
        open.turn += 1;
        self.claims_left -= 1;
        if open.turn == open.end {
            self.open.swap_remove(index);
            self.sends_owed += 1;
            self.open_spares();
        }
        Some(op)
    }

    fn counts(&self, op: &Op) -> bool {
        !matches!(op, Op::Send { .. })
    }

    fn accepts(&mut self, op: &Op, answer: &Answer) -> bool {
        match (op, answer) {
            (Op::Send { .. }, Answer::Sent(item)) => {
                self.spares.push_back(*item);
                self.open_spares();
                true
            }
            (Op::Claim { .. }, Answer::Refused(refusal)) => {
                refusal.code == Code::Missed && self.offer.win_rate.is_some()
            }
            _ => self.counts(op) && matches!(answer, Answer::Share { .. }),
        }
    }
}
