//! Reads the inbox, and commits folds.

use std::{
    ops::Bound::{Excluded, Unbounded},
    rc::Rc,
};

use hongbao_rules::{
    format::slot_of,
    ledger::{Fold, InboxKey, NoteKind, Waiting},
    workflows::Failure,
};

use super::{
    Ledger,
    locks::{Lock, Transaction},
    rejected,
};
use crate::world::World;

/// A mistake that a test plants in the storage, to show that the model notices it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bug {
    /// A fold goes on although another has taken its rows.
    DoubleFold,
    /// A fold empties its slots, and so deletes rows that it has not read.
    LostCredit,
}

impl Ledger {
    pub fn waiting(&self, after: InboxKey, entries_max: u32) -> (Vec<Waiting>, bool) {
        let (mut rows, mut entries) = (Vec::new(), 0);
        for (key, row) in self.inbox.range((Excluded(after), Unbounded)) {
            if entries >= entries_max {
                return (rows, false);
            }
            entries += row.block.count;
            let first_event = self.first_events.get(&key.batch).copied();
            rows.push(Waiting { row: row.clone(), first_event });
        }
        (rows, true)
    }
}

pub async fn fold(world: &Rc<World>, fold: Fold) -> Result<(), Failure> {
    let (transaction, is_guarded) = (Transaction::begin(world), world.bug != Some(Bug::DoubleFold));
    for key in &fold.taken {
        transaction.lock(Lock::Inbox(*key)).await?;
        if is_guarded && !world.database.borrow().ledger.inbox.contains_key(key) {
            world.note("fold lost a race");
            return Err(rejected(false));
        }
    }
    for (_, user, _) in &fold.wallets {
        transaction.lock(Lock::Wallet(*user)).await?;
    }
    // Debits meet the locks of a fold that has not committed yet.
    world.pause(0..=3).await;

    let ledger = &mut world.database.borrow_mut().ledger;
    for key in &fold.taken {
        ledger.inbox.remove(key);
        if world.bug == Some(Bug::LostCredit) {
            ledger.inbox.retain(|other, _| other.slot != key.slot || other.is_applied);
        }
    }
    for (_, event, entry) in fold.entries {
        let earlier = ledger.entries.insert((entry.user, event), entry);
        assert!(!is_guarded || earlier.is_none(), "{earlier:?} was in the inbox and in a row");
    }
    for (slot, event, note) in fold.notes {
        assert_eq!(slot, slot_of(note.user.as_bytes()), "{note:?} is not beside its user");
        world.note(if note.kind == NoteKind::Order { "order noted" } else { "luckiest noted" });
        ledger.notes.push((event, note));
    }
    for (_, user, change) in fold.wallets {
        ledger.wallets.entry(user).or_default().add(change);
    }
    world.model.borrow().books.check_wallets(ledger, "a fold");
    Ok(())
}
