-- Entries and wallets, for people who read with SQL. Neither has what is still in the inbox.
-- The join lets a filter on `user` seek in each slot, where the table alone would be scanned.
CREATE OR REPLACE SQL SECURITY INVOKER VIEW entries AS
SELECT e.source, e.user, e.kind, e.attempt, e.position, e.amount, e.`external`, e.at, e.event,
       e.reference, e.payment_id, e.coupon_template, s.slot
FROM slots s STRAIGHT_JOIN entry_rows e FORCE INDEX (PRIMARY) ON e.slot = s.slot WHERE e.kind < 100;

CREATE OR REPLACE SQL SECURITY INVOKER VIEW wallets AS
SELECT w.user, GREATEST(w.balance, 0) AS balance, w.sent_count, w.sent_amount, w.received_count,
       w.received_amount, s.slot
FROM slots s STRAIGHT_JOIN wallet_rows w FORCE INDEX (PRIMARY) ON w.slot = s.slot
