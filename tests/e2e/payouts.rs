//! Reports of payouts.
