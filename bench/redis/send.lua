-- KEYS: the envelope's hash, named by the caller's idempotency key; the sender's wallet.
-- ARGV: the id, the sender, the total, the number of shares. Answers the id.
if redis.call('EXISTS', KEYS[1]) == 0 then
  if tonumber(redis.call('GET', KEYS[2]) or 0) < tonumber(ARGV[3]) then
    return redis.error_reply('insufficient funds')
  end
  redis.call('DECRBY', KEYS[2], ARGV[3])
  redis.call('HSET', KEYS[1], '#sender', ARGV[2], '#total', ARGV[3], '#shares', ARGV[4],
    '#amount', ARGV[3], '#left', ARGV[4])
end
return ARGV[1]
