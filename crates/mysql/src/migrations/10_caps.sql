-- `exempt_senders` is a JSON list of users.
ALTER TABLE controls ADD COLUMN utc_offset_minutes SMALLINT NULL, ADD COLUMN exempt_senders MEDIUMBLOB NULL
