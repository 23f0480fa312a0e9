/**
 * All that the store asks of the server, so that each call is atomic and takes one round trip.
 *
 * KEYS[1] is the index of due records, and the other keys are records. ARGV[1] is the action.
 * ARGV[2] lists `INFO` fields as `name=value`. If one does not match, nothing is done.
 */
export const SCRIPT = `
local index, action = KEYS[1], ARGV[1]
local prefix = index:sub(1, -4)
if ARGV[2] ~= '' then
  local info = redis.call('INFO', 'memory') .. redis.call('INFO', 'persistence') .. redis.call('INFO', 'replication')
  local unfit = {'unfit'}
  for name, wanted in ARGV[2]:gmatch('([%w_]+)=(%w+)') do
    local found = info:match('\\n' .. name .. ':([^\\r]*)') or 'unknown'
    if found ~= wanted then unfit[#unfit + 1] = name .. '=' .. found end
  end
  if #unfit > 1 then return unfit end
end
local function read(key, withoutPayload)
  local found = redis.call('HMGET', key, 'format', 'body')
  if redis.call('EXISTS', key) == 0 then return {'absent'} end
  local reply = {'found', found[1] or '', found[2] or ''}
  if not withoutPayload then reply[4] = redis.call('HGET', key, 'payload') or '' end
  return reply
end
if action == 'get' then return read(KEYS[2], ARGV[3]) end
if action == 'due' then
  local rows = redis.call('ZRANGEBYLEX', index, ARGV[3], ARGV[4], 'LIMIT', 0, ARGV[5])
  for _, row in ipairs(rows) do
    -- Nothing else would remove the row of a record that was evicted.
    local key = prefix .. row:match('^[^:]*:[^:]*:(.*)')
    if redis.call('HGET', key, 'due') ~= row then redis.call('ZREM', index, row) end
  end
  return {'rows', rows}
end
if action == 'scan' then
  local page = redis.call('SCAN', ARGV[3], 'MATCH', prefix:gsub('%p', '\\\\%0') .. '*', 'COUNT', ARGV[4])
  local reply = {'ids', page[1]}
  for _, key in ipairs(page[2]) do
    if key ~= index then reply[#reply + 1] = key:sub(#prefix + 1) end
  end
  return reply
end
if action == 'write' then
  local revision = redis.call('HGET', KEYS[2], 'revision')
  local holds = revision == ARGV[3] or (ARGV[3] == '' and redis.call('EXISTS', KEYS[2]) == 0)
  if not holds then return read(KEYS[2]) end
  for i = 2, #KEYS do
    local at = 4 + (i - 2) * 6
    local due, expiresAtMs, payload = ARGV[at + 3], ARGV[at + 4], ARGV[at + 5]
    local formerDue = redis.call('HGET', KEYS[i], 'due')
    if formerDue then redis.call('ZREM', index, formerDue) end
    redis.call('HSET', KEYS[i], 'revision', ARGV[at], 'format', ARGV[at + 1], 'body', ARGV[at + 2], 'due', due)
    if payload == '' then redis.call('HDEL', KEYS[i], 'payload')
    elseif payload ~= 'keep' then redis.call('HSET', KEYS[i], 'payload', payload) end
    if due ~= '' then redis.call('ZADD', index, 0, due) end
    if expiresAtMs == '' then redis.call('PERSIST', KEYS[i]) else redis.call('PEXPIREAT', KEYS[i], expiresAtMs) end
  end
  return {'written'}
end
return {'fit'}
`;
