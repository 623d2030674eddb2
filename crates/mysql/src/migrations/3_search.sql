-- The ledger's tables for finding things, and for finance. All but the last two follow from the feed
-- and the ledger requests. Times are milliseconds since 1970 in UTC.

-- The statement's sums: the money of one kind that moved in the `size_ms` from `starts_at`. All the
-- entries of that time come after event `since`, and no later than the commit of `last_batch`.
CREATE TABLE IF NOT EXISTS flow_rows (
    size_ms    BIGINT NOT NULL,
    starts_at  BIGINT NOT NULL,
    money      TINYINT UNSIGNED NOT NULL COMMENT '0 wallet, 1 external, 2 coupons',
    funded     DECIMAL(36) NOT NULL,
    claimed    DECIMAL(36) NOT NULL,
    refunded   DECIMAL(36) NOT NULL,
    since      BIGINT UNSIGNED NOT NULL,
    last_batch BIGINT UNSIGNED NOT NULL,
    PRIMARY KEY (size_ms, starts_at, money)
) ENGINE = InnoDB;

-- What an envelope's claims have in common.
CREATE TABLE IF NOT EXISTS senders (
    envelope  BIGINT UNSIGNED NOT NULL PRIMARY KEY,
    user      VARBINARY(64) NOT NULL,
    reference VARBINARY(255) NULL
) ENGINE = InnoDB;

-- See `ledger/mark.rs` in the rules.
CREATE TABLE IF NOT EXISTS marks (
    mark BIGINT UNSIGNED NOT NULL,
    id   BIGINT UNSIGNED NOT NULL,
    PRIMARY KEY (mark, id)
) ENGINE = InnoDB;

-- The entries that callers pay, by their ids. A claim gets its row at its first report, and any other
-- entry when it is posted. `entry` is JSON, and is kept until it is paid.
CREATE TABLE IF NOT EXISTS payouts (
    id     VARBINARY(64) NOT NULL PRIMARY KEY,
    state  TINYINT UNSIGNED NOT NULL COMMENT '0 not reported, 1 failed, 2 paid',
    entry  BLOB NULL,
    reason VARBINARY(255) NULL,
    at     BIGINT NULL COMMENT 'of the report',
    KEY by_state (state)
) ENGINE = InnoDB;

-- The events that an operator moved the webhook's cursor over: those after `since`, up to `last`.
CREATE TABLE IF NOT EXISTS skips (
    since BIGINT UNSIGNED NOT NULL PRIMARY KEY,
    last  BIGINT UNSIGNED NOT NULL
) ENGINE = InnoDB
