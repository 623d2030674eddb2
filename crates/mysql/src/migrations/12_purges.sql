-- What `hongbao purge` has removed. See `ledger/boundary.rs` in the rules.

-- One row, which ledger transactions read. `changes` counts the steps of purges that could mislead
-- an audit that is running.
CREATE TABLE IF NOT EXISTS retention (
    id           TINYINT UNSIGNED NOT NULL PRIMARY KEY,
    sealed_below BIGINT UNSIGNED NOT NULL DEFAULT 0,
    purged_below BIGINT UNSIGNED NOT NULL DEFAULT 0,
    changes      BIGINT UNSIGNED NOT NULL DEFAULT 0
) ENGINE = InnoDB;
INSERT IGNORE INTO retention (id) VALUES (1);

-- One row for each purge, from when its files are verified. `boundary` is JSON.
CREATE TABLE IF NOT EXISTS purges (
    day         INT NOT NULL PRIMARY KEY COMMENT 'the first day that it kept, counted from 1970',
    boundary    BLOB NOT NULL,
    digest      VARBINARY(64) NOT NULL COMMENT 'the BLAKE3 hash of its manifest',
    is_finished BOOLEAN NOT NULL
) ENGINE = InnoDB;

-- The sums of each user's purged rows of `entry_rows`. They are part of `wallet_rows` already.
CREATE TABLE IF NOT EXISTS purged_sums (
    slot           SMALLINT UNSIGNED NOT NULL,
    user           VARBINARY(64) NOT NULL,
    balance        DECIMAL(36) NOT NULL,
    sent_count     BIGINT UNSIGNED NOT NULL,
    sent_amount    BIGINT UNSIGNED NOT NULL,
    cash_count     BIGINT UNSIGNED NOT NULL,
    cash_amount    BIGINT UNSIGNED NOT NULL,
    coupon_count   BIGINT UNSIGNED NOT NULL,
    coupon_amount  BIGINT UNSIGNED NOT NULL,
    luckiest_count BIGINT UNSIGNED NOT NULL,
    PRIMARY KEY (slot, user)
) ENGINE = InnoDB
