-- KEYS: the sale's hash, which holds its state, its orders and each user's count; its holds, by
-- the time that they lapse. ARGV: the user, the idempotency key, the quantity.
-- Answers "NUMBER QUANTITY", that with " again" for a repeat, or nil when too little is left.
local order, tally, quantity = ARGV[1] .. ' ' .. ARGV[2], '=' .. ARGV[1], tonumber(ARGV[3])
local placed, bought, left, limit, hold, orders =
  unpack(redis.call('HMGET', KEYS[1], order, tally, '#left', '#limit', '#hold', '#orders'))
if placed then return placed .. ' again' end
if not left then return redis.error_reply('no such sale') end
bought = (bought or 0) + quantity
if bought > tonumber(limit) then return redis.error_reply('limit reached') end
if tonumber(left) < quantity then return false end

placed = string.format('%d %d', orders + 1, quantity)
redis.call('HSET', KEYS[1], order, placed, tally, bought, '#left', left - quantity, '#orders', orders + 1)
redis.call('ZADD', KEYS[2], redis.call('TIME')[1] + hold, order)
return placed
