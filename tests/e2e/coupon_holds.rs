//! Coupons at a checkout that waits for the rest of its payment.
