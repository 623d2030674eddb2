//! Rebuilds a log's state from its pages, trusting none of them.

use super::{
    Stored,
    machine::{self, Machine},
};
use crate::format::{BadPage, Keyring, Mac, Page, Record, Version};

/// A machine, and how far along its log's chain of pages it has come.
#[derive(Default)]
pub struct Replay {
    /// `None` until page 0 has been read.
    pub machine: Option<Box<dyn Machine>>,
    /// The version of the next page.
    pub next: Version,
    pub head: Mac,
    forgets: bool,
}

impl Replay {
    /// For the audit, which checks a log of any length in little memory. Its machine cannot decide.
    pub fn forgetful() -> Self {
        Self { forgets: true, ..Self::default() }
    }

    /// Checks and applies the next page, and returns its records. After an error the state is
    /// that of the page before.
    pub fn read(&mut self, page: &Page, keys: &Keyring) -> Result<Vec<Record>, BadPage> {
        let records = keys.open(page)?;
        if (page.version, page.previous) != (self.next, self.head) {
            return Err(BadPage::Gap);
        }
        match &mut self.machine {
            None => self.machine = Some(machine::open(page, &records)?),
            Some(machine) => {
                let applied = records.iter().try_for_each(|record| machine.apply(record));
                applied.inspect_err(|_| machine.roll_back())?;
            }
        }
        self.advance(page.mac);
        if let Some(machine) = self.machine.as_mut().filter(|_| self.forgets) {
            machine.forget();
        }
        Ok(records)
    }

    /// Moves past a page whose records have been applied, and which is now stored.
    pub(super) fn advance(&mut self, head: Mac) {
        self.machine.as_mut().expect("a page follows the terms").commit();
        (self.next, self.head) = (self.next + 1, head);
    }

    /// Applies the pages that a load returned. `false` if the log has more pages to load.
    pub fn catch_up(&mut self, stored: &Stored, keys: &Keyring) -> Result<bool, BadPage> {
        if stored.version + 1 < self.next {
            return Err(BadPage::Behind);
        }
        let start = self.next;
        // Pages beyond the row were committed after it was read.
        for page in stored.pages.iter().take_while(|page| page.version <= stored.version) {
            self.read(page, keys)?;
        }
        if self.next <= stored.version {
            return if self.next == start { Err(BadPage::Gap) } else { Ok(false) };
        }
        let row = self.machine.as_ref().map(|machine| machine.row());
        if (self.head, row) == (stored.head, Some(stored.row)) {
            Ok(true)
        } else {
            Err(BadPage::Row)
        }
    }
}
