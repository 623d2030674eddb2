//! Ids that say where their record lives, so that routing needs no look-up.
//!
//! ```text
//! 63   62..48  47..42  41..40  39..6    5..0
//! 0    day     SET     kind    serial   seat or part
//! ```
//!
//! The day leads so that a range of ids is a day's partition. A campaign gives the top nine bits of
//! its serial to the number of its parts and of the SETs that they span.
//!
//! The low bits are zero in an `Id`, unless it is that of an envelope in a bundle: then they are its
//! seat. In a campaign's `LogId` they are the part.

use std::{fmt, str::FromStr};

use crate::{Time, UserId};

/// A SET's place in the configured list.
pub type SetId = u8;

/// What an id names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Envelope = 0,
    Sale = 1,
    /// An envelope in two or more parts.
    Campaign = 2,
    /// Something that lives in the ledger alone, such as a deposit.
    Ledger = 3,
}

/// The public name of an envelope, a sale or a ledger request. Its text is the decimal number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(u64);

/// What decides a request: a sale, an envelope, or one part of a campaign. Each is a log of its own,
/// except that the envelopes of a bundle share the log of their [host](Self::host).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LogId(pub u64);

/// 2024-01-01, from which fifteen bits of days reach into the next century.
const FIRST_DAY: i64 = 19_723;

impl Id {
    /// Where the two bits of the [`Kind`] begin.
    pub const KIND_SHIFT: u32 = 40;
    pub const SETS_MAX: usize = 64;
    pub const PARTS_MAX: u8 = 64;
    pub const SEATS_MAX: u8 = 64;
    pub const SPAN_MAX: u8 = 8;

    /// Serials wrap, at 17 billion in one day.
    pub fn new(at: Time, set: SetId, kind: Kind, serial: u64) -> Self {
        assert!(usize::from(set) < Self::SETS_MAX);
        let place = u64::from(set) << 42 | (kind as u64) << Self::KIND_SHIFT;
        Self(Self::first_of_day(at.day()) | place | (serial % (1 << 34)) << 6)
    }

    /// A campaign whose parts are spread round-robin over `span` SETs, starting at `set`.
    pub fn campaign(at: Time, set: SetId, span: u8, parts: u8, serial: u64) -> Self {
        assert!((1..=Self::PARTS_MAX).contains(&parts) && (1..=Self::SPAN_MAX).contains(&span));
        let shape = u64::from(parts - 1) << 28 | u64::from(span - 1) << 25;
        Self::new(at, set, Kind::Campaign, shape | (serial % (1 << 25)))
    }

    /// The lower bound of the ids made on a day, counted from 1970.
    pub fn first_of_day(day: i64) -> u64 {
        (day - FIRST_DAY).clamp(0, (1 << 15) - 1).cast_unsigned() << 48
    }

    pub fn from_bits(bits: u64) -> Option<Self> {
        Some(LogId(bits).id()).filter(|id| bits >> 63 == 0 && id.0 == bits)
    }

    /// The envelope at a seat of the bundle that this one begins.
    pub fn at_seat(self, seat: u8) -> Self {
        LogId(self.0 | u64::from(seat % Self::SEATS_MAX)).id()
    }

    /// The first envelope of its bundle, or else itself.
    pub fn host(self) -> Self {
        Self(self.0 & !63)
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    pub fn day(self) -> i64 {
        FIRST_DAY + (self.0 >> 48).cast_signed()
    }

    pub fn kind(self) -> Kind {
        [Kind::Envelope, Kind::Sale, Kind::Campaign, Kind::Ledger]
            [(self.0 >> Self::KIND_SHIFT) as usize % 4]
    }

    /// Whether this id has been issued, if the counter for its kind is at `serial`. Counters wrap.
    pub fn is_within(self, serial: u64) -> bool {
        self.ahead_of(serial) == 0
    }

    /// How far a counter at `serial` must advance to have issued this id; zero if it already has.
    pub fn ahead_of(self, serial: u64) -> u64 {
        let modulus = if self.kind() == Kind::Campaign { 1 << 25 } else { 1 << 34 };
        let ahead = (self.0 >> 6).wrapping_sub(serial) % modulus;
        if ahead > modulus / 16 { 0 } else { ahead }
    }

    /// An id of the same kind, SETs and parts, with another day and serial.
    pub fn renumbered(self, at: Time, serial: u64) -> Self {
        let set = self.log(0).set();
        match self.kind() {
            Kind::Campaign => Self::campaign(at, set, self.span(), self.parts(), serial),
            kind => Self::new(at, set, kind, serial),
        }
    }

    pub fn is_sale(self) -> bool {
        self.kind() == Kind::Sale
    }

    pub fn is_envelope(self) -> bool {
        matches!(self.kind(), Kind::Envelope | Kind::Campaign)
    }

    pub fn parts(self) -> u8 {
        if self.kind() == Kind::Campaign { (self.0 >> 34) as u8 % 64 + 1 } else { 1 }
    }

    fn span(self) -> u8 {
        if self.kind() == Kind::Campaign { (self.0 >> 31) as u8 % 8 + 1 } else { 1 }
    }

    pub fn log(self, part: u8) -> LogId {
        LogId(self.0 | u64::from(part % 64))
    }

    pub fn logs(self) -> impl Iterator<Item = LogId> {
        (0..self.parts()).map(move |part| self.log(part))
    }

    /// The one log that decides this user's claims.
    #[inline]
    pub fn log_of(self, user: &UserId) -> LogId {
        match self.parts() {
            1 => self.log(0),
            parts => self.log(user.part(parts)),
        }
    }
}

impl LogId {
    pub fn id(self) -> Id {
        Id(self.0 - u64::from(self.part()))
    }

    pub fn part(self) -> u8 {
        self.0 as u8 % 64 - self.seat()
    }

    pub fn seat(self) -> u8 {
        if Id(self.0).kind() == Kind::Envelope { self.0 as u8 % 64 } else { 0 }
    }

    /// The log that holds its pages.
    pub fn host(self) -> Self {
        Self(self.0 - u64::from(self.seat()))
    }

    /// The envelope at a seat of this bundle.
    pub fn at_seat(self, seat: u8) -> Self {
        self.id().at_seat(seat).log(self.part())
    }

    #[inline]
    pub fn set(self) -> SetId {
        (self.0 >> 42) as u8 % 64 + self.part() % self.id().span()
    }

    /// The core that owns this log. A campaign's parts are spread round-robin over the cores.
    #[inline]
    pub fn owner(self, cores: usize) -> usize {
        (spread(self.id().host().0, cores as u64) as usize + usize::from(self.part())) % cores
    }
}

/// Maps a number evenly onto `0..buckets`, the same way on every machine (SplitMix64's finisher).
pub fn spread(number: u64, buckets: u64) -> u64 {
    let mixed = (number ^ number >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((u128::from(mixed ^ mixed >> 31) * u128::from(buckets)) >> 64) as u64
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for LogId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Id {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().ok().and_then(Self::from_bits).ok_or("not an id that hongbao gave out")
    }
}

crate::serde_as_string!(Id);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_gives_back_its_day_kind_parts_and_sets() {
        let at: Time = "2027-01-31T23:59:59.999Z".parse().unwrap();
        let plain = Id::new(at, 63, Kind::Sale, u64::MAX);
        assert_eq!((plain.day(), plain.kind(), plain.parts()), (at.day(), Kind::Sale, 1));
        assert_eq!(plain.log(0).set(), 63);
        assert!(plain.bits() < Id::first_of_day(at.day() + 1));
        assert_eq!(plain.to_string().parse(), Ok(plain));

        let campaign = Id::campaign(at, 2, 3, 5, u64::MAX);
        assert_eq!(campaign.logs().map(LogId::set).collect::<Vec<_>>(), [2, 3, 4, 2, 3]);
        assert!(campaign.logs().all(|log| log.id() == campaign && log.host() == log));
        assert_eq!(Id::from_bits(campaign.bits() + 1), None);
    }

    #[test]
    fn the_envelopes_of_a_bundle_have_one_log_and_one_owner() {
        let first = Id::new(Time(1_800_000_000_000), 5, Kind::Envelope, 77);
        for seat in 0..Id::SEATS_MAX {
            let (id, host) = (first.at_seat(seat), first.log(0));
            let log = id.log(0);
            assert_eq!(id.to_string().parse(), Ok(id));
            assert_eq!((log.id(), log.seat(), log.part(), log.set()), (id, seat, 0, 5));
            assert_eq!((log.host(), log.owner(7), host.at_seat(seat)), (host, host.owner(7), log));
        }
    }
}
