-- Only a redemption that began as a hold has `expires_at`. It has `due_at` while it is held, and then
-- `ended_in`: the batch that ended the hold, by which the audit knows when that committed.
ALTER TABLE redemptions
    ADD COLUMN state TINYINT UNSIGNED NOT NULL DEFAULT 1 COMMENT '0 held, 1 confirmed, 2 cancelled, 3 expired',
    ADD COLUMN expires_at BIGINT NULL,
    ADD COLUMN due_at BIGINT NULL,
    ADD COLUMN ended_in BIGINT UNSIGNED NULL,
    ADD KEY due (due_at)
