//! Campaigns in rounds.
