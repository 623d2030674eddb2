//! Operators who change an envelope while its crowd is there, and top it up as it ends.

use futures_util::future::join_all;
use hongbao_types::{Amount, EnvelopeView, NewAmendment, Prize, Split, Terms, Time};

use super::{deposit, key, persist, terms};
use crate::world::World;

/// `moments_ms` has the times from now at which the crowd comes, or a cancel.
pub async fn play(world: &World, view: &EnvelopeView, moments_ms: &[u64]) {
    let end_ms = (view.terms.expires_at.0 - world.now().0).clamp(0, 7_000).cast_unsigned();
    let operator = async |_| {
        let moment_ms = world.pick(&[world.pick(moments_ms), world.draw(0..=4_000), end_ms]);
        world.clock.sleep((moment_ms + world.draw(0..=30)).saturating_sub(35)).await;
        join_all((0..world.pick(&[1, 1, 2])).map(|_| amend(world, view))).await;
    };
    join_all((0..world.pick(&[0, 0, 1, 3])).map(operator)).await;
}

pub async fn amend(world: &World, view: &EnvelopeView) {
    let terms = &view.terms;
    let mut changes = NewAmendment::default();
    while changes == NewAmendment::default() {
        changes = NewAmendment {
            win_rate: world.chance(15).then(|| world.pick(&[0.4, 0.8, 1.0, 1.0])),
            release_per_sec: world.chance(15).then(|| terms::rate(world, terms.count)),
            expires_at: (world.chance(20))
                .then(|| Time(world.now().0 + world.draw(1..=4_000).cast_signed())),
            ..if world.chance(65) { top_up(world, terms) } else { changes }
        };
    }
    if let Some(amount) = changes.add_total.filter(|_| !terms.is_external() && world.chance(70)) {
        deposit(world, terms.sender, amount).await;
    }
    let key = key(world);
    let answer = persist(world, || world.amend(view.id, key.clone(), changes.clone())).await;
    world.note(match (answer.status, changes.add_total, &changes.payment_id) {
        (201, Some(_), Some(_)) => "outside top-up",
        (201, Some(_), None) => "wallet top-up",
        (201, ..) => "amendment",
        _ => "amendment refused",
    });
}

fn top_up(world: &World, terms: &Terms) -> NewAmendment {
    let count = world.draw(1..=terms.count.min(8));
    // Two large top-ups may each fit the limit on a total, and not fit it together.
    let large = Amount::MAX.units() * 3 / 5 / count;
    let least = terms.min_share.units();
    let each = least + world.pick(&[0, 1, 1, 40, 40, large]);
    let each = each.min(terms.max_share.unwrap_or(Amount::MAX).units());
    let each = each.min(Amount::MAX.units() / count);
    let prizes = vec![Prize { amount: Amount::of(each), count }];
    let has_prizes = terms.split == Split::Prizes;
    let odd = if each > least && !has_prizes { world.draw(0..=count - 1) } else { 0 };
    let payment = if world.chance(15) { world.draw(0..=3) } else { 4 + u64::from(world.serial()) };
    NewAmendment {
        add_total: Some(Amount::of(each * count - odd)),
        add_count: (!has_prizes).then_some(count),
        add_prizes: has_prizes.then_some(prizes),
        payment_id: terms.is_external().then(|| payment.to_string().parse().unwrap()),
        ..NewAmendment::default()
    }
}
