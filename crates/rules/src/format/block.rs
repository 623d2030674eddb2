//! Many events in one row: the stored form of the feed and of the inbox.
//!
//! A block is a series of [`Packed`] values in postcard's encoding. Each holds the difference from
//! the event before it, so a claim takes about ten bytes and its user's name.

use hongbao_types::{Amount, EntryKind, Id, Step, Text, Time, UserId};
use serde::{Deserialize, Serialize};

use super::{Entry, Event, Finish, Finished, Moved, SaleEvent};

/// A fixed share of the users. The ledger's rows are clustered by slot, and then by user.
pub type Slot = u16;
pub const SLOTS: Slot = 1_024;

/// The same as `CRC32(user) % 1024` in SQL.
pub fn slot_of(user: &[u8]) -> Slot {
    (crc32fast::hash(user) % u32::from(SLOTS)) as Slot
}

/// Some of the events of one ledger commit. An event's offset is its place in that commit, from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// The offset of the first event.
    pub start: u32,
    pub count: u32,
    pub body: Vec<u8>,
}

/// A block that is being filled.
pub struct Packer {
    pub block: Block,
    previous: Place,
}

/// The numbers that are stored as differences.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Place {
    offset: i64,
    source: i64,
    at: i64,
    position: i64,
}

/// The order of the fields and the variants is the format, and so is that of [`Step`]'s variants.
#[derive(Serialize, Deserialize)]
struct Packed<'a>(Place, &'a str, Details<'a>);

#[derive(Serialize, Deserialize)]
enum Details<'a> {
    CashClaim {
        amount: i64,
        attempt: u32,
        external: bool,
    },
    Entry {
        kind: u8,
        amount: i64,
        attempt: u32,
        external: bool,
        reference: Option<&'a str>,
        payment_id: Option<&'a str>,
        coupon: Option<u64>,
    },
    Sale {
        step: Step,
        number: u32,
        quantity: u32,
        reference: Option<&'a str>,
        hold_ms: Option<i64>,
    },
    /// The luckiest share's amount and position. Without one, the user is empty.
    Finished(Option<(Amount, u32)>),
}

impl Block {
    /// Keeps a row below 1 MiB, whatever text its events carry.
    pub const EVENTS_MAX: usize = 1_024;

    /// Packs one or more events, each with its offset.
    pub fn pack<'a>(events: impl ExactSizeIterator<Item = (u32, &'a Event)>) -> Self {
        let mut events = events.peekable();
        let mut packer = Packer::new(events.peek().expect("a block has events").0, events.len());
        events.for_each(|(offset, event)| packer.push(offset, event));
        packer.block
    }

    /// Each event with its offset. `None` if the block is malformed.
    pub fn unpack(&self) -> Option<Vec<(u32, Event)>> {
        self.unpack_where(|_| true)
    }

    /// The same for one user's events, which is much faster than unpacking all.
    pub fn unpack_for(&self, user: &UserId) -> Option<Vec<(u32, Event)>> {
        self.unpack_where(|name| name == &**user)
    }

    fn unpack_where(&self, is_wanted: impl Fn(&str) -> bool) -> Option<Vec<(u32, Event)>> {
        let (mut rest, mut place, mut events) =
            (&self.body[..], Place::before(self.start), Vec::new());
        for _ in 0..self.count {
            let (Packed(step, user, details), after) = postcard::take_from_bytes(rest).ok()?;
            (rest, place) = (after, place.combine(step, i64::wrapping_add));
            if is_wanted(user) {
                events.push((place.offset.try_into().ok()?, Packed(place, user, details).event()?));
            }
        }
        rest.is_empty().then_some(events)
    }

    /// Bytes that every block with an event of this user contains, for the database to search by.
    pub fn mark_of(user: &UserId) -> Vec<u8> {
        postcard::to_allocvec(&**user).expect("a vector grows")
    }
}

impl Packer {
    /// `start` is the offset of the first event that will be pushed.
    pub fn new(start: u32, expected_events: usize) -> Self {
        let block = Block { start, count: 0, body: Vec::with_capacity(24 * expected_events) };
        Self { block, previous: Place::before(start) }
    }

    pub fn push(&mut self, offset: u32, event: &Event) {
        let Packed(place, user, details) = Packed::new(offset, event);
        let packed = Packed(place.combine(self.previous, i64::wrapping_sub), user, details);
        let body = std::mem::take(&mut self.block.body);
        self.block.body = postcard::to_extend(&packed, body).expect("a vector grows");
        (self.block.count, self.previous) = (self.block.count + 1, place);
    }
}

impl Place {
    fn before(start: u32) -> Self {
        Self { offset: i64::from(start) - 1, ..Self::default() }
    }

    fn combine(self, other: Self, with: impl Fn(i64, i64) -> i64) -> Self {
        Self {
            offset: with(self.offset, other.offset),
            source: with(self.source, other.source),
            at: with(self.at, other.at),
            position: with(self.position, other.position),
        }
    }
}

impl<'a> Packed<'a> {
    fn new(offset: u32, event: &'a Event) -> Self {
        let place = |source: Id, at: Time, position: u64| Place {
            offset: offset.into(),
            source: source.bits().cast_signed(),
            at: at.0,
            position: position.cast_signed(),
        };
        match event {
            Event::Entry(entry) => {
                let Entry { kind, amount, attempt, external, .. } = *entry;
                let (reference, payment_id) =
                    (entry.reference.as_deref(), entry.payment_id.as_deref());
                let details = match (kind, reference, payment_id, entry.coupon.map(Id::bits)) {
                    (EntryKind::Claim, None, None, None) => {
                        Details::CashClaim { amount, attempt, external }
                    }
                    (.., coupon) => {
                        let kind = kind as u8;
                        Details::Entry {
                            kind,
                            amount,
                            attempt,
                            external,
                            reference,
                            payment_id,
                            coupon,
                        }
                    }
                };
                Self(place(entry.source, entry.at, entry.position.into()), &entry.user, details)
            }
            &Event::Sale(SaleEvent { sale, sequence, step, ref order, at, hold_ms }) => {
                let Moved(number, ref user, quantity, ref reference) = *order;
                let reference = reference.as_deref();
                Self(
                    place(sale, at, sequence),
                    user,
                    Details::Sale { step, number, quantity, reference, hold_ms },
                )
            }
            Event::Finished(Finished { envelope, finish, at }) => {
                let share = finish.luckiest.map(|(_, amount, position)| (amount, position));
                let user = event.user().map_or("", |user| user);
                Self(place(*envelope, *at, finish.position.into()), user, Details::Finished(share))
            }
        }
    }

    fn event(self) -> Option<Event> {
        let Self(place, user, details) = self;
        let (source, at) = (Id::from_bits(place.source.cast_unsigned())?, Time(place.at));
        let user: Option<UserId> = user.parse().ok();
        let text = |text: Option<&str>| text.map(str::parse::<Text>).transpose().ok();
        let entry = |kind, amount, attempt, external| {
            let position = place.position.try_into().ok()?;
            Some(Entry {
                attempt,
                position,
                external,
                ..Entry::new(kind, source, user?, amount, at)
            })
        };
        Some(match details {
            Details::CashClaim { amount, attempt, external } => {
                Event::Entry(entry(EntryKind::Claim, amount, attempt, external)?)
            }
            Details::Entry { kind, amount, attempt, external, reference, payment_id, coupon } => {
                Event::Entry(Entry {
                    reference: text(reference)?,
                    payment_id: text(payment_id)?,
                    coupon: coupon.and_then(Id::from_bits),
                    ..entry(EntryKind::from_number(kind)?, amount, attempt, external)?
                })
            }
            Details::Sale { step, number, quantity, reference, hold_ms } => {
                let (sequence, order) = (
                    place.position.cast_unsigned(),
                    Moved(number, user?, quantity, text(reference)?),
                );
                Event::Sale(SaleEvent { sale: source, sequence, step, order, at, hold_ms })
            }
            Details::Finished(share) => {
                let luckiest =
                    user.zip(share).map(|(user, (amount, position))| (user, amount, position));
                let finish = Finish { position: place.position.try_into().ok()?, luckiest };
                Event::Finished(Finished { envelope: source, finish, at })
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use hongbao_types::Kind;

    use super::*;

    fn events() -> Vec<Event> {
        let (at, user) = (Time(1_800_000_000_000), |name: &str| name.parse().unwrap());
        let (envelope, sale) = (Id::new(at, 1, Kind::Envelope, 2), Id::new(at, 0, Kind::Sale, 3));
        let claim = |name, position| Entry {
            position,
            ..Entry::new(EntryKind::Claim, envelope, user(name), 88, at)
        };
        let refund = Entry::new(EntryKind::Refund, envelope, user("小明"), 5, Time(7));
        let order = Moved(4, user("ann"), 2, Text::some("cart"));
        vec![
            Event::Entry(claim("ann", 1)),
            Event::Entry(claim("anna", 2)),
            Event::Entry(Entry { coupon: Some(sale), attempt: 9, ..claim("bob", u32::MAX) }),
            Event::Entry(Entry {
                external: true,
                reference: Text::some("r"),
                payment_id: Text::some("p"),
                ..refund
            }),
            Event::Sale(SaleEvent {
                sale,
                sequence: 6,
                step: Step::Expired,
                order,
                at,
                hold_ms: Some(1),
            }),
        ]
    }

    fn pack(offsets: &[u32]) -> Block {
        let events = events();
        Block::pack(offsets.iter().map(|&offset| (offset, &events[offset as usize])))
    }

    #[test]
    fn a_block_gives_back_its_events_and_their_offsets() {
        let events = events();
        let at = |offsets: &[u32]| {
            Vec::from_iter(offsets.iter().map(|&n| (n, events[n as usize].clone())))
        };
        for offsets in [&[0, 1, 2, 3, 4][..], &[1, 4], &[3]] {
            assert_eq!(pack(offsets).unpack(), Some(at(offsets)));
        }
        assert_eq!(pack(&[0, 1, 2, 3, 4]).unpack_for(&"ann".parse().unwrap()), Some(at(&[0, 4])));
    }

    #[test]
    fn a_finish_is_found_by_its_luckiest_user_if_it_has_one() {
        let (claim, ann) = (events().remove(1), "ann".parse().unwrap());
        let finished = |position, luckiest| {
            let finish = Finish { position, luckiest };
            Event::Finished(Finished { envelope: claim.source(), finish, at: claim.at() })
        };
        let events = vec![
            (3, finished(u32::MAX, None)),
            (4, claim.clone()),
            (7, finished(3, Some((ann, Amount::MAX, 2)))),
        ];
        let block = Block::pack(events.iter().map(|(offset, event)| (*offset, event)));
        assert_eq!(block.unpack_for(&ann).unwrap(), events[2..]);
        assert_eq!(block.unpack().unwrap(), events);
    }

    #[test]
    fn a_block_that_is_cut_short_or_too_long_is_malformed() {
        let block = pack(&[0, 1, 2, 3, 4]);
        for length in 0..block.body.len() {
            assert_eq!(Block { body: block.body[..length].into(), ..block.clone() }.unpack(), None);
        }
        assert_eq!(Block { count: 4, ..block }.unpack(), None);
    }

    #[test]
    fn a_slot_is_what_sql_computes() {
        // CRC32('MySQL') is 3259397556.
        assert_eq!(u32::from(slot_of(b"MySQL")), 3_259_397_556 % 1_024);
    }
}
