-- Unsigned columns turn an overdraft into an error, so an UPDATE needs no check of its row count.
CREATE TABLE wallets (
  user VARBINARY(64) PRIMARY KEY,
  balance BIGINT UNSIGNED NOT NULL
);

CREATE TABLE envelopes (
  id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  idempotency_key BIGINT UNSIGNED NOT NULL UNIQUE,
  sender VARBINARY(64) NOT NULL,
  total BIGINT UNSIGNED NOT NULL,
  shares INT UNSIGNED NOT NULL,
  amount_left BIGINT UNSIGNED NOT NULL,
  shares_left INT UNSIGNED NOT NULL
);

CREATE TABLE claims (
  envelope BIGINT UNSIGNED NOT NULL,
  user VARBINARY(64) NOT NULL,
  position INT UNSIGNED NOT NULL,
  amount BIGINT UNSIGNED NOT NULL,
  claimed_at TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3),
  PRIMARY KEY (envelope, user)
);
