//! The ledger's counters, and how transactions that run side by side take different numbers.

use hongbao_types::{Id, Kind, SetId, Time};

/// One row, which a transaction reads without a lock and updates just before it commits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Commits so far.
    pub version: u64,
    /// Events so far, which are numbered from 1 without gaps.
    pub events: u64,
    /// The highest batch number. A batch number names a transaction before it commits.
    pub batch: u64,
    pub serial: u64,
    pub campaign_serial: u64,
    /// All deposits less all withdrawals: the money in wallets, envelopes and coupons together.
    pub deposited: i64,
}

/// A row that a transaction locks before it reads the counters.
///
/// Each writer takes only numbers with its own remainder. So two transactions never take the same
/// number: either their remainders differ, or the second one sees what the first has taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Writer(pub u8);

impl Writer {
    /// Ledger requests take any free writer below this number.
    pub const FOR_REQUESTS: u8 = 16;
    const ALL: u64 = Self::FOR_REQUESTS as u64 + Id::SETS_MAX as u64;

    /// The writer that posts a SET's pages. Its lock keeps a page from being posted twice at once.
    pub fn of_set(set: SetId) -> Self {
        Self(Self::FOR_REQUESTS + set)
    }

    /// This writer's first number after `taken`, if the numbers are shared among `writers`.
    fn next(self, taken: u64, writers: u64) -> u64 {
        assert!(u64::from(self.0) < writers, "only a writer of requests makes ids");
        let candidate = taken - taken % writers + u64::from(self.0);
        if candidate > taken { candidate } else { candidate + writers }
    }
}

impl Counters {
    pub fn has_issued(self, id: Id) -> bool {
        id.is_within(if id.kind() == Kind::Campaign { self.campaign_serial } else { self.serial })
    }

    /// Raises the serials to those of `other`. Returns whether either was behind.
    pub fn catch_up(&mut self, other: Self) -> bool {
        let before = *self;
        self.serial = self.serial.max(other.serial);
        self.campaign_serial = self.campaign_serial.max(other.campaign_serial);
        *self != before
    }

    pub(crate) fn with_next_batch(self, writer: Writer) -> Self {
        Self { batch: writer.next(self.batch, Writer::ALL), ..self }
    }

    /// Takes the serial for a new envelope, campaign or sale.
    pub(crate) fn take_serial(&mut self, kind: Kind, writer: Writer) -> u64 {
        let serial = self.serial_of(kind);
        *serial = writer.next(*serial, Writer::FOR_REQUESTS.into());
        *serial
    }

    /// Such an id has no SET, so the writer takes that place and no serial is skipped.
    pub(crate) fn take_ledger_id(&mut self, at: Time, writer: Writer) -> Id {
        self.serial += 1;
        Id::new(at, writer.0, Kind::Ledger, self.serial)
    }

    /// The counter that numbers ids of this kind.
    pub(crate) fn serial_of(&mut self, kind: Kind) -> &mut u64 {
        if kind == Kind::Campaign { &mut self.campaign_serial } else { &mut self.serial }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn writers_that_read_the_same_counters_take_different_numbers() {
        for taken in [0, 1, 15, 16, 79, 80, 1 << 33] {
            let read = Counters { batch: taken, serial: taken, ..Counters::default() };
            let (mut batches, mut ids) = (BTreeSet::new(), BTreeSet::new());
            for writer in (0..Writer::FOR_REQUESTS).map(Writer) {
                let mut counters = read.with_next_batch(writer);
                assert!(counters.batch > taken && batches.insert(counters.batch));
                for _ in 0..3 {
                    let serial = counters.take_serial(Kind::Envelope, writer);
                    assert!(
                        serial > taken && ids.insert(Id::new(Time(0), 0, Kind::Envelope, serial))
                    );
                    assert!(ids.insert(counters.take_ledger_id(Time(0), writer)));
                }
            }
            assert!(
                (0..64).all(|set| batches.insert(read.with_next_batch(Writer::of_set(set)).batch))
            );
        }
    }
}
