-- Claims from one envelope over HTTP, as a new user each time.
--
--   HONGBAO_API_KEY=... wrk -t1 -c256 -d10s -s bench/wrk/claim.lua http://127.0.0.1:8680 -- ID TOKEN
--
-- The envelope needs a share for every request. The last line of output is a summary in JSON.

-- Users come in no order, as real ones do. The step shares no factor with the count, so none repeats.
local USERS, STEP = 1000000000, 654435761
local threads = 0

function setup(thread)
  threads = threads + 1
  -- Every name has the same length, so a request is one template around a number.
  thread:set('first', threads * 10 * USERS)
end

local user = 0
local before, after

function init(args)
  local id, token = assert(args[1], 'give the id'), assert(args[2], 'give the token')
  local headers = {
    ['Authorization'] = 'Bearer ' .. assert(os.getenv('HONGBAO_API_KEY'), 'set HONGBAO_API_KEY'),
    ['Content-Type'] = 'application/json',
  }
  local blank = string.rep('#', #string.format('%d', first))
  local body = string.format('{"token":"%s","user":"bench-%s"}', token, blank)
  local template = wrk.format('POST', '/v1/envelopes/' .. id .. '/claims', headers, body)
  before, after = template:match('^(.*bench%-)#+(.*)$')
end

function request()
  user = (user + STEP) % USERS
  return string.format('%s%d%s', before, first + user, after)
end

function done(summary, latency)
  local ops, seconds = summary.requests - summary.errors.status, summary.duration / 1e6
  print(string.format(
    '{"ops":%d,"refusals":%d,"seconds":%f,"ops_per_sec":%f,"p50_ms":%f,"p99_ms":%f,"p999_ms":%f,"max_ms":%f}',
    ops, summary.errors.status, seconds, ops / seconds,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, latency:percentile(99.9) / 1e3,
    latency.max / 1e3))
end
