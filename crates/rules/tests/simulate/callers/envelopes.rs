//! The life of one envelope: its sender, its crowd, and an operator.

use futures_util::future::{join, join_all, join4};
use hongbao_rules::{engine::Command, ledger::Action};
use hongbao_types::{
    Claim, Code, Credentials, Ending, EnvelopeView, Id, NewEnvelope, Reply, UserId,
};

use super::{
    amendments, ask, ask_calmly, calm, coupons, deposit, freeze, submit, terms, user, wait,
};
use crate::world::World;

struct Sent<'a> {
    world: &'a World,
    id: Id,
    view: EnvelopeView,
    new: NewEnvelope,
}

pub async fn play(world: &World) {
    world.pause(0..=300).await;
    let coupon_template = if world.chance(20) { coupons::template(world).await } else { None };
    let mut new = NewEnvelope { coupon_template, ..terms::draw(world) };
    if coupon_template.is_some() && world.chance(50) {
        (new.attempts, new.max_wins) = (Some(3), Some(3));
    }
    if new.payment_id.is_none() && world.chance(95) {
        deposit(world, new.sender, new.total).await;
    }
    live(world, new).await;
}

/// Small envelopes that are sent at one instant, so that many share a log.
pub async fn play_chat(world: &World) {
    world.pause(0..=300).await;
    let sends: Vec<_> = (0..world.draw(8..=16)).map(|_| terms::draw_small(world)).collect();
    join_all(sends.iter().map(|new| deposit(world, new.sender, new.total))).await;
    join_all(sends.into_iter().map(|new| live(world, new))).await;
}

async fn live(world: &World, new: NewEnvelope) {
    let answer = submit(world, Action::Send(Box::new(new.clone()))).await;
    if answer.status != 201 {
        return;
    }
    let view: EnvelopeView = serde_json::from_slice(&answer.body).unwrap();
    let sent = Sent { world, id: view.id, view, new };
    let moments_ms: Vec<_> = (0..world.draw(2..=9)).map(|_| world.draw(0..=3_500)).collect();
    let (cancel, crowd) = (sent.cancel(moments_ms[0]), sent.crowd(&moments_ms[1..]));
    let amendments = amendments::play(world, &sent.view, &moments_ms);
    join4(crowd, cancel, amendments, freeze(world, sent.id)).await;
    calm(world).await;
    sent.finish().await;
}

impl Sent<'_> {
    fn claim(&self, user: UserId, attempt: u64, is_invited: bool) -> Claim {
        let credentials = match is_invited {
            true => Credentials::joined("familyfortune".into(), 6),
            false => Credentials::joined(self.world.pick(&["familyluck", "others"]).into(), 6),
        };
        Claim { token: self.view.token, user, attempt: attempt as u32, credentials }
    }

    /// Comes in a few bursts, with users who click more than once.
    async fn crowd(&self, bursts: &[u64]) {
        let (world, count) = (self.world, self.new.count);
        let spread_ms = world.pick(&[0, 10, 100, 1_000]);
        let bursts = if count > 100 { &bursts[..1] } else { bursts };
        let visit = async |_| {
            world.clock.sleep(world.pick(bursts) + world.draw(0..=spread_ms)).await;
            let attempts = u64::from(self.view.terms.attempts) + u64::from(world.chance(3));
            let (user, attempt) = (user(world.draw(0..=2 * count)), world.draw(1..=attempts));
            let claim = self.claim(user, attempt, world.chance(90));
            let command = match world.draw(0..=19) {
                0..=1 => Command::Peek(claim),
                2 => Command::Status,
                3 => Command::SharesOf(user),
                _ => Command::Claim(claim),
            };
            let reply = ask(world, self.id.log_of(&user), command).await;
            let Reply::Share { share, .. } = reply else { return };
            if self.view.terms.rounds().get(1).is_some_and(|it| share.claimed_at >= it.starts_at) {
                world.note("share in a later round");
            }
            if share.is_coupon && count < 100 {
                coupons::shop(world, user, share).await;
            }
        };
        join_all((0..world.draw(count..=2 * count + 30)).map(visit)).await;
    }

    /// Only begins it: the sweep has to close a campaign's other parts.
    async fn cancel(&self, after_ms: u64) {
        if self.world.chance(20) {
            self.world.clock.sleep(after_ms).await;
            ask(self.world, self.id.log(0), Command::Close(Ending::Cancelled)).await;
        }
    }

    fn is_nearly_empty(&self) -> bool {
        let database = self.world.database.borrow();
        let rows = self.id.logs().filter_map(|log| database.row(log));
        rows.map(|stored| stored.row.count).sum::<u64>() <= 3
    }

    /// Whatever the storm left behind, the rest of the envelope can be had, to the last share.
    async fn finish(&self) {
        let world = self.world;
        join_all(self.id.logs().map(|log| ask_calmly(world, log, Command::Freeze(false)))).await;
        if self.view.terms.ttl_secs < terms::LONG_SECS {
            return;
        }
        if self.new.recipients.is_some() || world.chance(20) {
            ask_calmly(world, self.id.log(0), Command::Close(Ending::Cancelled)).await;
            return;
        }
        let newcomer = async |_| {
            let user = user(1_000 + u64::from(world.serial()));
            let (log, claim) = (self.id.log_of(&user), self.claim(user, 1, true));
            if world.chance(30) {
                ask_calmly(world, log, Command::Peek(claim)).await
            } else {
                ask_calmly(world, log, Command::Claim(claim)).await
            }
        };
        let is_last = |reply: &Reply| matches!(reply, Reply::Refused(no) if matches!(no.code, Code::SoldOut | Code::Cancelled | Code::Expired));
        let wave = async || {
            world.pause(0..=25).await;
            join_all((0..world.draw(1..=3 + self.new.count / 2)).map(newcomer)).await
        };
        // A top-up that comes with the last wave races the steps that close a campaign.
        let mut races_left = if self.id.parts() > 1 { 3 } else { 0 };
        loop {
            let is_racing = races_left > 0 && self.is_nearly_empty();
            races_left -= u32::from(is_racing);
            let race = join_all(is_racing.then(|| amendments::amend(world, &self.view)));
            if join(wave(), race).await.0.iter().any(is_last) {
                return;
            }
            wait(world, "the last share").await;
        }
    }
}
