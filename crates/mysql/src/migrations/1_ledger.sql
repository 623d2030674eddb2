-- The ledger: the tables that are the same since format 1. Times are milliseconds since 1970 in UTC.

-- Each ledger request, with its answer. Idempotency keys come in no order, so the rows are appended by
-- `number`, and only the small index `by_key` is written at random places.
CREATE TABLE IF NOT EXISTS orders (
    idempotency_key VARBINARY(255) NOT NULL,
    fingerprint     BINARY(16) NOT NULL,
    status          SMALLINT UNSIGNED NOT NULL,
    answer          MEDIUMBLOB NOT NULL,
    id              BIGINT UNSIGNED NULL,
    payment_id      VARBINARY(255) NULL,
    placement       BIGINT UNSIGNED NULL,
    number          BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
    UNIQUE KEY by_key (idempotency_key),
    UNIQUE KEY payment (payment_id)
) ENGINE = InnoDB;

-- New logs that are paid for and may not have reached their SET yet.
CREATE TABLE IF NOT EXISTS placements (
    id    BIGINT UNSIGNED NOT NULL PRIMARY KEY,
    at    BIGINT NOT NULL,
    pages LONGBLOB NOT NULL
) ENGINE = InnoDB;

-- One row of what operators have set. `version` counts the changes to it and to `blocks`.
CREATE TABLE IF NOT EXISTS controls (
    id             TINYINT UNSIGNED NOT NULL PRIMARY KEY,
    version        BIGINT UNSIGNED NOT NULL DEFAULT 0,
    pause_lists    BOOLEAN NOT NULL DEFAULT FALSE,
    pause_sends    BOOLEAN NOT NULL DEFAULT FALSE,
    pause_claims   BOOLEAN NOT NULL DEFAULT FALSE,
    envelope_total BIGINT UNSIGNED NULL,
    daily_total    BIGINT UNSIGNED NULL,
    daily_count    INT UNSIGNED NULL
) ENGINE = InnoDB;

INSERT IGNORE INTO controls (id) VALUES (1);

-- An unblocked user keeps a row with no `since`, so that every daemon learns of the change.
CREATE TABLE IF NOT EXISTS blocks (
    user       VARBINARY(64) NOT NULL PRIMARY KEY,
    is_blocked BOOLEAN NOT NULL,
    since      BIGINT NULL,
    version    BIGINT UNSIGNED NOT NULL,
    KEY blocked (is_blocked, user),
    KEY changes (version)
) ENGINE = InnoDB;

-- What each user sent on their latest day under a daily cap.
CREATE TABLE IF NOT EXISTS daily_sends (
    user  VARBINARY(64) NOT NULL PRIMARY KEY,
    day   INT NOT NULL,
    count BIGINT UNSIGNED NOT NULL,
    total BIGINT UNSIGNED NOT NULL
) ENGINE = InnoDB;

-- One row: how far the feed has been delivered, and the lease of the daemon that is sending it.
-- Readers of the feed write `beats`, which puts what they have read on disk.
CREATE TABLE IF NOT EXISTS webhook (
    id           TINYINT UNSIGNED NOT NULL PRIMARY KEY,
    delivered    BIGINT UNSIGNED NOT NULL DEFAULT 0,
    moves        BIGINT UNSIGNED NOT NULL DEFAULT 0,
    retry_events INT UNSIGNED NOT NULL DEFAULT 0,
    failures     INT UNSIGNED NOT NULL DEFAULT 0,
    last_error   VARBINARY(500) NULL,
    next_at      BIGINT NOT NULL DEFAULT 0,
    holder       BIGINT UNSIGNED NULL,
    held_until   BIGINT NOT NULL DEFAULT 0,
    beats        BIGINT UNSIGNED NOT NULL DEFAULT 0
) ENGINE = InnoDB;

INSERT IGNORE INTO webhook (id) VALUES (1);

-- `terms` is the template as JSON.
CREATE TABLE IF NOT EXISTS coupon_templates (
    id    BIGINT UNSIGNED NOT NULL PRIMARY KEY,
    terms MEDIUMBLOB NOT NULL
) ENGINE = InnoDB;

-- One row for each envelope of coupons: the user who gets back the value that expires.
CREATE TABLE IF NOT EXISTS sponsors (
    envelope   BIGINT UNSIGNED NOT NULL PRIMARY KEY,
    user       VARBINARY(64) NOT NULL,
    template   BIGINT UNSIGNED NOT NULL,
    payment_id VARBINARY(255) NULL,
    reference  VARBINARY(255) NULL
) ENGINE = InnoDB;

-- The spent value is `amount` - `remaining` - `returned`. `due_at` is `expires_at` while value remains.
-- It becomes NULL when the coupon is spent or, if its user holds few coupons, when it expires.
CREATE TABLE IF NOT EXISTS coupons (
    envelope   BIGINT UNSIGNED NOT NULL,
    part       TINYINT UNSIGNED NOT NULL,
    position   INT UNSIGNED NOT NULL,
    user       VARBINARY(64) NOT NULL,
    template   BIGINT UNSIGNED NOT NULL,
    amount     BIGINT NOT NULL,
    remaining  BIGINT NOT NULL,
    returned   BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    `external` BOOLEAN NOT NULL,
    due_at     BIGINT NULL,
    PRIMARY KEY (envelope, part, position),
    KEY held (user, due_at, envelope, part, position),
    KEY due (due_at)
) ENGINE = InnoDB;

-- `coupons` is JSON, in the order spent: [{"id": ..., "amount": ...}, ...].
CREATE TABLE IF NOT EXISTS redemptions (
    id        BIGINT UNSIGNED NOT NULL PRIMARY KEY,
    user      VARBINARY(64) NOT NULL,
    merchant  VARBINARY(64) NOT NULL,
    amount    BIGINT NOT NULL,
    covered   BIGINT NOT NULL,
    refunded  BIGINT NOT NULL,
    coupons   MEDIUMBLOB NOT NULL,
    reference VARBINARY(255) NULL,
    at        BIGINT NOT NULL
) ENGINE = InnoDB
