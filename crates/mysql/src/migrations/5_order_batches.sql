-- The batch that stored each ledger request, by which the audit knows when it committed. It is NULL
-- in requests of format 1. Both servers add a last column without copying the table.
ALTER TABLE orders ADD COLUMN batch BIGINT UNSIGNED NULL
