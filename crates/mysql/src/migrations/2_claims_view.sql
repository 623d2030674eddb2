-- Every claim in the SET's pages, for people who read with SQL.
--
-- The view avoids two faults of older MariaDB. There, a bare column of JSON_TABLE in the select list
-- needs a global privilege (MDEV-27898), so each is inside an expression. And JSON_TABLE does not
-- unescape strings. A user id can have only two escapes, of the backslash and the double quote, so
-- these pass through it as the control characters U+0080 and U+0081, which no user id has.
CREATE OR REPLACE SQL SECURITY INVOKER VIEW claims AS
SELECT e.id AS envelope,
       c.first_position + c.n - 1 AS position,
       REPLACE(REPLACE(CAST(c.claimant AS BINARY), x'c280', x'5c'), x'c281', x'22') AS user,
       c.amount + 0 AS amount,
       CAST(TIMESTAMPADD(MICROSECOND, c.at_ms * 1000, TIMESTAMP '1970-01-01 00:00:00.000') AS DATETIME(3)) AS claimed_at,
       p.part,
       c.attempt + 0 AS attempt
FROM pages p
JOIN JSON_TABLE(CONVERT(REPLACE(REPLACE(p.body, x'5c5c', x'c280'), x'5c22', x'c281') USING utf8mb4), '$[*]' COLUMNS (
    seat INT PATH '$.seated[0]' DEFAULT '0' ON EMPTY,
    NESTED PATH '$**.claims' COLUMNS (
        at_ms BIGINT PATH '$.at',
        first_position BIGINT PATH '$.first',
        NESTED PATH '$.shares[*]' COLUMNS (
            n FOR ORDINALITY,
            claimant VARCHAR(64) CHARACTER SET utf8mb4 PATH '$[0]',
            amount BIGINT PATH '$[1]',
            attempt INT PATH '$[2]'
        )
    )
)) c
JOIN envelopes e ON e.id = p.id + c.seat AND e.part = p.part
-- This repeats the join from the other side, so that a filter on `envelope` finds pages by their key.
WHERE p.id = e.id & ~63 AND c.amount IS NOT NULL
