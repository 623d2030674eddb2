//! An envelope that has given out every share says so once in the feed, and names its luckiest.

use hongbao_rules::format::{Event, Finished};
use hongbao_types::Split;

use super::{Model, Verdict, envelope::Envelope, rule};

impl Model {
    /// The ledger is putting these events in the feed.
    pub fn announced(&mut self, events: &[Event]) {
        for event in events {
            let Event::Finished(event) = event else { continue };
            let envelope = self.envelopes.get_mut(&event.envelope).ok_or("no such envelope");
            let verdict = envelope.and_then(|envelope| envelope.announce(event));
            verdict.unwrap_or_else(|broken| panic!("{broken}: {event:?}"));
        }
    }
}

impl Envelope {
    fn announce(&mut self, event: &Finished) -> Verdict {
        rule(self.announced.replace(event.clone()).is_none(), "a finish was announced twice")?;
        rule(self.is_empty(), "a finish was announced with shares left")?;
        let is_even = self.terms.split == Split::Equal;
        rule(event.finish.luckiest.is_none() == is_even, "only an equal split has no luckiest")?;
        let Some((user, amount, position)) = event.finish.luckiest else { return Ok(()) };

        let own = &self.parts[usize::from(self.id.log_of(&user).part())].shares;
        let index = (position as usize).wrapping_sub(1);
        let named = own.get(index).ok_or("the luckiest share is not committed")?;
        let amount = amount.signed();
        rule((named.by.0, named.amount) == (user, amount), "not the share that is stored")?;
        rule(self.shares().all(|share| share.amount <= amount), "another share is larger")?;
        // Shares of one instant have an order only within their part.
        let mut ties = self.shares().filter(|share| share.amount == amount);
        let is_first = ties.all(|share| share.claimed_at >= named.claimed_at)
            && own[..index].iter().all(|share| share.amount < amount);
        rule(is_first, "an equal share came earlier")
    }
}
