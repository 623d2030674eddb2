//! Envelopes and sales of every shape, with a liking for the edges.

use hongbao_types::{Amount, NewEnvelope, NewSale, Prize, ReleaseRate, Round, Split, Time};

use super::user;
use crate::world::World;

/// Outlives the simulation, so that such a log has to be emptied or cancelled.
pub const LONG_SECS: u32 = 86_400;

pub fn draw(world: &World) -> NewEnvelope {
    let count = if world.chance(2) { 300 } else { world.draw(1..=world.pick(&[4, 20, 60])) };
    let spare = world.pick(&[0, 1, count, 1_000, 1_000, Amount::MAX.units() - count]);
    let mut new = NewEnvelope::new(user(world.draw(0..=2)), Amount::of(count + spare), count);
    split(world, &mut new);
    (new.starts_at, new.ttl_secs) = schedule(world);
    new.payment_id = world.chance(30).then(|| world.draw(0..=2).to_string().parse().unwrap());
    new.group = world.chance(10).then(|| "family".parse().unwrap());
    new.passphrase = world.chance(10).then(|| "fortune".parse().unwrap());
    new.win_rate = world.chance(15).then_some(0.6);
    new.release_per_sec = world.chance(20).then(|| rate(world, count));
    if count > 1 && world.chance(20) {
        rounds(world, &mut new);
    }
    if world.chance(if new.rounds.is_some() { 70 } else { 30 }) {
        let attempts = world.draw(2..=3);
        (new.attempts, new.max_wins) =
            (Some(attempts as u32), Some(world.draw(1..=attempts) as u32));
        new.max_wins_per_round = (new.rounds.is_some() && world.chance(70)).then_some(1);
    }
    if world.chance(50) {
        new.parts = Some(world.draw(2..=5).min(count) as u8);
    } else if world.chance(15) {
        new.recipients = Some((0..world.draw(1..=count)).map(user).collect());
    }
    new
}

pub fn draw_small(world: &World) -> NewEnvelope {
    let is_small =
        |new: &NewEnvelope| new.rounds.is_none() && new.count <= 6 && new.total.units() < 10_000;
    let new = std::iter::repeat_with(|| draw(world)).find(is_small).expect("the draws never end");
    NewEnvelope { parts: None, starts_at: None, win_rate: None, release_per_sec: None, ..new }
}

pub fn draw_sale(world: &World) -> NewSale {
    let (starts_at, ttl_secs) = schedule(world);
    NewSale {
        stock: world.draw(1..=world.pick(&[3, 20])) as u32,
        per_user_limit: Some(world.draw(1..=4) as u32),
        starts_at,
        ttl_secs,
        hold_secs: Some(world.draw(1..=3) as u32),
        release_per_sec: world.chance(20).then(|| rate(world, 8)),
        reference: None,
        hold_secs_max: world.chance(50).then_some(3),
        metadata: None,
    }
}

/// Lets so many out within a few seconds.
pub fn rate(world: &World, count: u64) -> ReleaseRate {
    let whole = count.div_ceil(world.draw(2..=5));
    format!("{whole}{}", world.pick(&["", "", ".5", ".3"])).parse().unwrap()
}

fn rounds(world: &World, new: &mut NewEnvelope) {
    let (mut ends_at, mut left) = (new.starts_at.take().unwrap_or(world.now()), new.count);
    let mut rounds = Vec::new();
    while left > 0 {
        let starts_at = Time(ends_at.0 + world.pick(&[0, 400]));
        let count = if rounds.len() == 2 { left } else { world.draw(1..=left.div_ceil(2)) };
        (ends_at, left) = (Time(starts_at.0 + world.draw(300..=1_500).cast_signed()), left - count);
        if left == 0 && new.ttl_secs.take() == Some(LONG_SECS) {
            ends_at = ends_at.plus_secs(LONG_SECS);
        }
        rounds.push(Round { starts_at, ends_at, count });
    }
    new.rounds = Some(rounds);
}

fn schedule(world: &World) -> (Option<Time>, Option<u32>) {
    let start = world.chance(30).then(|| Time(world.now().0 + world.draw(0..=2_500) as i64));
    (start, Some(if world.chance(50) { LONG_SECS } else { world.draw(2..=6) as u32 }))
}

fn split(world: &World, new: &mut NewEnvelope) {
    let (total, count) = (new.total.units(), new.count);
    let split = world.pick(&[Split::Lucky, Split::Fair, Split::Equal, Split::Prizes]);
    new.split = Some(split);
    if split == Split::Prizes {
        // One prize takes what the tiers of ones and twos leave.
        let twos = world.draw(0..=(total - count).min(count - 1));
        let tiers = [(1, count - 1 - twos), (2, twos), (total - (count - 1) - twos, 1)];
        let prize = |(amount, count)| Prize { amount: Amount::of(amount), count };
        new.prizes = Some(tiers.into_iter().filter(|tier| tier.1 > 0).map(prize).collect());
        return;
    }
    new.min_share = world.chance(30).then(|| Amount::of(world.draw(1..=total / count)));
    if split != Split::Fair && world.chance(30) {
        let most = total.div_ceil(count) + world.pick(&[0, 1, 50]);
        new.max_share = Some(Amount::of(most.min(total)));
    }
}
