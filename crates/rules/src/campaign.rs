//! What a campaign's parts must do next, worked out from their states alone.
//!
//! Each part counts all that it ever gave to and took from each other part. Budget in transit is
//! the difference, so anyone can finish a move that a crash left half done, and nobody can finish
//! it twice. The states may be stale: that can delay a step, and cannot make one wrong.

use hongbao_types::{Id, PartStatus, Time};

use crate::{
    engine::{Command, LogRequest},
    format::Finish,
};

/// The commands of the next step, to be sent together; none when nothing is left to do. `empty` is
/// a part whose claims are waiting for budget.
pub fn next_step(id: Id, parts: &[PartStatus], empty: Option<u8>, now: Time) -> Vec<LogRequest> {
    let (lead, terms) = (&parts[0], &parts[0].terms);
    let ask = |part: usize, command| LogRequest { log: id.log(part as u8), command };
    let numbered = || parts.iter().enumerate();

    // Part 0 closes first and stays due until the refund, so the sweep can finish the close.
    if let Some(ending) = lead.ending {
        let open = numbered().filter(|(_, part)| part.ending.is_none());
        // A frozen part cannot close, and an amendment's answer must not wait for its thaw.
        let command = |part: &PartStatus| match part.is_frozen && part.is_behind(terms) {
            true => Command::Adopt(terms.clone()),
            false => Command::Close(ending),
        };
        let closes: Vec<_> = open.map(|(number, part)| ask(number, command(part))).collect();
        if !closes.is_empty() || lead.refunded.is_some() {
            return closes;
        }
        let claimed = parts.iter().map(|part| part.claimed_amount).sum();
        return vec![ask(0, Command::Refund(terms.total - claimed, Finish::of(parts)))];
    }
    // New terms go first, because a part cannot hold the budget of a top-up that it knows nothing of.
    let behind = numbered().filter(|(_, part)| part.is_behind(terms));
    let adoptions: Vec<_> =
        behind.map(|(part, _)| ask(part, Command::Adopt(terms.clone()))).collect();
    if lead.is_frozen || !adoptions.is_empty() {
        return adoptions;
    }
    // Claimed counts only grow, so once they add up to `count`, no part has a share left.
    if parts.iter().map(|part| part.claimed_count).sum::<u64>() == terms.count {
        return vec![ask(0, Command::Finish { count: terms.count })];
    }
    if now >= terms.expires_at {
        return vec![ask(0, Command::Sweep)];
    }

    // A part that is frozen or has expired neither gives nor takes, and must not hold up the rest.
    let live = || numbered().filter(|(_, part)| part.ending.is_none() && !part.is_frozen);
    let pairs = numbered().flat_map(|giver| live().map(move |taker| (giver, taker)));
    let deliveries: Vec<_> = pairs
        .filter(|&((from, giver), (to, taker))| giver.given[to].count > taker.taken[from].count)
        .map(|((from, giver), (to, _))| {
            let (given, amendments) = (Box::new(giver.given[to].clone()), giver.terms.amendments);
            ask(to, Command::Take { from: from as u8, given, amendments })
        })
        .collect();
    let Some(to) =
        empty.filter(|&to| deliveries.is_empty() && parts[usize::from(to)].pool.count == 0)
    else {
        return deliveries;
    };
    let givers = live().filter(|(_, part)| part.pool.count > 0);
    let richest = givers.max_by_key(|(_, part)| part.pool.count);
    let give = |(from, giver): (usize, &PartStatus)| {
        ask(from, Command::Give { to, seen: giver.given[usize::from(to)].count })
    };
    richest.map(give).into_iter().collect()
}
