//! Finding envelopes, sales, redemptions and orders.
