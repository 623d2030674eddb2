-- KEYS: the sale's hash, named by the caller's idempotency key.
-- ARGV: the id, the stock, the seconds that an order is held. Answers the id.
if redis.call('EXISTS', KEYS[1]) == 0 then
  redis.call('HSET', KEYS[1], '#stock', ARGV[2], '#left', ARGV[2], '#hold', ARGV[3], '#limit', 1, '#orders', 0)
end
return ARGV[1]
