-- The ledger's feed, inbox, entries and wallets. Times are milliseconds since 1970 in UTC.
-- A slot is CRC32(user) % 1024. A `body` is a block: see `format/block.rs` in the rules.

-- One row, which a commit updates last, so that it is locked only while the commit runs.
CREATE TABLE IF NOT EXISTS counters (
    id              TINYINT UNSIGNED NOT NULL PRIMARY KEY,
    version         BIGINT UNSIGNED NOT NULL DEFAULT 0,
    events          BIGINT UNSIGNED NOT NULL DEFAULT 0,
    entries         BIGINT UNSIGNED NOT NULL DEFAULT 0,
    batch           BIGINT UNSIGNED NOT NULL DEFAULT 0,
    serial          BIGINT UNSIGNED NOT NULL DEFAULT 0,
    campaign_serial BIGINT UNSIGNED NOT NULL DEFAULT 0,
    deposited       BIGINT NOT NULL DEFAULT 0 COMMENT 'all deposits, less all withdrawals'
) ENGINE = InnoDB;

INSERT IGNORE INTO counters (id) VALUES (1);

-- One row: how many of the entries have been folded. The rest are in the inbox.
CREATE TABLE IF NOT EXISTS folded (
    id      TINYINT UNSIGNED NOT NULL PRIMARY KEY,
    entries BIGINT UNSIGNED NOT NULL DEFAULT 0
) ENGINE = InnoDB;

INSERT IGNORE INTO folded (id) VALUES (1);

-- Every slot, so that a view can find a user without computing their slot.
CREATE TABLE IF NOT EXISTS slots (slot SMALLINT UNSIGNED NOT NULL PRIMARY KEY) ENGINE = InnoDB;

INSERT IGNORE INTO slots (slot)
WITH RECURSIVE digits (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM digits WHERE n < 31)
SELECT 32 * high.n + low.n FROM digits high, digits low ORDER BY 1;

-- Rows that are only locked: 16 for transactions of ledger requests, and then one for each SET.
CREATE TABLE IF NOT EXISTS writers (id TINYINT UNSIGNED NOT NULL PRIMARY KEY) ENGINE = InnoDB;

INSERT IGNORE INTO writers (id) SELECT slot FROM slots WHERE slot < 80;

-- A commit's place among all commits, and the numbers of its events in the feed if it has any.
CREATE TABLE IF NOT EXISTS commits (
    batch   BIGINT UNSIGNED NOT NULL PRIMARY KEY,
    version BIGINT UNSIGNED NOT NULL,
    first   BIGINT UNSIGNED NULL,
    last    BIGINT UNSIGNED NULL,
    at      BIGINT NOT NULL,
    KEY by_last (last)
) ENGINE = InnoDB;

-- Each commit's events. `start` is the offset of the block's first event within its commit.
CREATE TABLE IF NOT EXISTS feed (
    batch BIGINT UNSIGNED NOT NULL,
    start INT UNSIGNED NOT NULL,
    count SMALLINT UNSIGNED NOT NULL,
    body  MEDIUMBLOB NOT NULL,
    PRIMARY KEY (batch, start)
) ENGINE = InnoDB;

-- The entries that are in the feed and not yet in `entry_rows`.
CREATE TABLE IF NOT EXISTS inbox (
    slot       SMALLINT UNSIGNED NOT NULL,
    is_applied BOOLEAN NOT NULL COMMENT 'wallet_rows includes these entries already',
    batch      BIGINT UNSIGNED NOT NULL,
    start      INT UNSIGNED NOT NULL,
    count      SMALLINT UNSIGNED NOT NULL,
    body       MEDIUMBLOB NOT NULL,
    PRIMARY KEY (slot, is_applied, batch, start)
) ENGINE = InnoDB;

-- The positions of each log that are in the feed: see `ledger/posted.rs` in the rules. `log` is its
-- id plus its part. All its events have numbers above `since`.
CREATE TABLE IF NOT EXISTS posted (
    log    BIGINT UNSIGNED NOT NULL PRIMARY KEY,
    since  BIGINT UNSIGNED NOT NULL,
    ranges MEDIUMBLOB NOT NULL
) ENGINE = InnoDB;

-- `source` is the envelope or ledger request that an entry came from, and `event` is its number in
-- the feed.
CREATE TABLE IF NOT EXISTS entry_rows (
    slot       SMALLINT UNSIGNED NOT NULL,
    user       VARBINARY(64) NOT NULL,
    kind       TINYINT UNSIGNED NOT NULL COMMENT '1 deposit, 2 withdrawal, 3 send, 4 claim, 5 refund, 6 redemption, 7 redemption_refund, 8 coupon_expiry; 100 and above are notes, which move no money',
    event      BIGINT UNSIGNED NOT NULL,
    source     BIGINT UNSIGNED NOT NULL,
    attempt    INT UNSIGNED NOT NULL,
    position   INT UNSIGNED NOT NULL,
    amount     BIGINT NOT NULL,
    `external` BOOLEAN NOT NULL,
    at         BIGINT NOT NULL,
    reference  VARBINARY(255) NULL,
    payment_id VARBINARY(255) NULL,
    coupon_template BIGINT UNSIGNED NULL COMMENT 'the claim won a coupon, and moved no balance',
    PRIMARY KEY (slot, user, kind, event)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS wallet_rows (
    slot            SMALLINT UNSIGNED NOT NULL,
    user            VARBINARY(64) NOT NULL,
    balance         BIGINT NOT NULL COMMENT 'below zero while credits that were spent are in the inbox',
    sent_count      BIGINT UNSIGNED NOT NULL,
    sent_amount     BIGINT UNSIGNED NOT NULL,
    received_count  BIGINT UNSIGNED NOT NULL,
    received_amount BIGINT UNSIGNED NOT NULL,
    PRIMARY KEY (slot, user)
) ENGINE = InnoDB
