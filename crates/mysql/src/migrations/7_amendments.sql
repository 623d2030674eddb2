-- Each amendment of an envelope that the ledger has accepted. `body` is the amendment as JSON, and
-- `total` is the envelope's total once it is in force. Until its log has taken or refused it, `due_at`
-- is the time when it was accepted. Then that is NULL, and `status` and `answer` are set.
CREATE TABLE IF NOT EXISTS amendments (
    envelope BIGINT UNSIGNED NOT NULL,
    number   INT UNSIGNED NOT NULL,
    sender   VARBINARY(64) NOT NULL,
    total    BIGINT UNSIGNED NOT NULL,
    body     BLOB NOT NULL,
    due_at   BIGINT NULL,
    status   SMALLINT UNSIGNED NULL,
    answer   MEDIUMBLOB NULL,
    PRIMARY KEY (envelope, number),
    KEY due (due_at)
) ENGINE = InnoDB
