//! Amending an envelope or a campaign.
