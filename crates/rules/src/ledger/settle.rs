//! Turns committed pages into entries, once each.

use hongbao_types::{Amount, EntryKind, LogId};

use super::rows::{Postings, Rows};
use crate::{
    coupon,
    format::{Entry, Event, Finish, Finished, Record, Refund, Repaid, Won},
};

/// The events that one page's records stand for.
pub fn events_of(log: LogId, records: impl IntoIterator<Item = Record>) -> Vec<Event> {
    let finished = |finish: Option<Box<Finish>>, at| {
        finish.map(|finish| Event::Finished(Finished { envelope: log.id(), finish: *finish, at }))
    };
    let mut events = Vec::new();
    for record in records {
        match record {
            Record::Claims(claims) => {
                let shares = (claims.first..).zip(claims.shares);
                events.extend(shares.map(|(position, Won(user, amount, attempt))| {
                    let entry =
                        Entry::new(EntryKind::Claim, log.id(), user, amount.signed(), claims.at);
                    let (external, coupon) = (claims.external, claims.coupon);
                    Event::Entry(Entry { attempt, position, external, coupon, ..entry })
                }));
                events.extend(finished(claims.finish, claims.at));
            }
            Record::Refund(mut refund) => {
                events.extend(finished(refund.finish.take(), refund.at));
                events.extend(refund_entries(log, *refund).map(Event::Entry));
            }
            Record::Seated(seat, record) => events.extend(events_of(log.at_seat(seat), [*record])),
            Record::Holds(holds) => events.extend(holds.events(log.id()).map(Event::Sale)),
            Record::Steps(steps) => events.extend(steps.events(log.id()).map(Event::Sale)),
            Record::Returned(returned) => events.push(Event::Sale(returned.event(log.id()))),
            _ => {}
        }
    }
    events
}

/// One entry for each payment that gets anything back, the latest first.
fn refund_entries(log: LogId, refund: Refund) -> impl Iterator<Item = Entry> {
    let Refund { at, sender, amount, payment_id, reference, top_ups, .. } = refund;
    let all = top_ups.into_iter().chain([Repaid { number: 0, amount, payment_id, reference }]);
    all.filter(|it| it.amount > Amount::ZERO).map(move |it| Entry {
        attempt: it.number,
        external: it.payment_id.is_some(),
        reference: it.reference,
        payment_id: it.payment_id,
        ..Entry::new(EntryKind::Refund, log.id(), sender, it.amount.signed(), at)
    })
}

/// Posts the events that `rows` does not show as posted.
pub fn settle(mut events: Vec<Event>, rows: &Rows) -> Postings {
    let (mut postings, mut posted) = (Postings::after(rows), rows.posted.clone());
    // A purged log was posted whole, and no row says so any more. A restored SET may offer it again.
    events.retain(|event| event.source().bits() >= rows.retention.purged_below);
    events.retain(|event| posted.insert(event.origin().expect("a page's event has an origin")));
    for entry in events.iter().filter_map(Event::entry) {
        coupon::issue(entry, rows, &mut postings);
    }
    Postings { events, posted: posted.changes_from(&rows.posted), ..postings }
}
