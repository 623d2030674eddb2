-- KEYS: the envelope's hash, which holds its state and a field for each winner. ARGV: the user.
-- Answers "POSITION AMOUNT", that with " again" for a repeat, or nil when none is left.
local won, amount, left, shares = unpack(redis.call('HMGET', KEYS[1], ARGV[1], '#amount', '#left', '#shares'))
if won then return won .. ' again' end
if not left then return redis.error_reply('no such envelope') end
amount, left = tonumber(amount), tonumber(left)
if left == 0 then return false end

local share = amount
if left > 1 then share = math.random(1, math.floor(2 * amount / left) - 1) end
won = string.format('%d %d', shares - left + 1, share)
redis.call('HSET', KEYS[1], ARGV[1], won, '#amount', amount - share, '#left', left - 1)
return won
