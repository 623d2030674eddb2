-- `forfeited` is what a single-use coupon gave back to its sponsor, so the spent value is `amount` -
-- `remaining` - `returned` - `forfeited`. While a redemption holds a coupon, its `due_at` is NULL.
ALTER TABLE coupons
    ADD COLUMN forfeited BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN held_by BIGINT UNSIGNED NULL
