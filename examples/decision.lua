-- Reads one object's decision from Redis by its id, and returns it as JSON.
--
--     redis-cli -u "$ROUGHSTREAM_REDIS" --raw --eval examples/decision.lua \
--         '{roughstream:'{0..7}'}' , SPACE ID [MODEL]
--
-- The keys are the partitions to look in. A script is atomic, so all that it reads is one version.
local space, id, model = unpack(ARGV)
local PAGE, PRIME = 65536, 2147483647

local function percent_encoded(text)
  return (text:gsub("[^A-Za-z0-9._~-]", function(byte) return ("%%%02X"):format(byte:byte()) end))
end

-- GETRANGE and GETBIT would read a key that is lost as zeros.
local function existing(key)
  if redis.call("EXISTS", key) == 0 then error({err = "MISSING the cache has lost a key"}) end
  return key
end

local function bytes(array, start, length)
  local offset = start % PAGE
  local taken = math.min(length, PAGE - offset)
  local key = existing(("%s:%d"):format(array, start - offset))
  local found = redis.call("GETRANGE", key, offset, offset + taken - 1)
  return taken < length and found .. bytes(array, start + taken, length - taken) or found
end

local function row_of(keys)
  local seed, chains = struct.unpack("<I4I4", bytes(keys .. "index:shape", 0, 8))
  local hash = 0
  for place = 1, #id do hash = (hash * seed + id:byte(place) + 1) % PRIME end
  local row = struct.unpack("<I4", bytes(keys .. "index:heads", 4 * (hash % chains), 4)) - 1
  while row >= 0 do
    local start, stop = struct.unpack("<i8i8", bytes(keys .. "objects:id_bounds", 8 * row, 16))
    if stop - start == #id and bytes(keys .. "objects:id_text", start, #id) == id then return row end
    row = struct.unpack("<I4", bytes(keys .. "index:links", 4 * row, 4)) - 1
  end
end

-- Lua's own order of text depends on the server's locale.
local function by_bytes(left, right)
  for place = 1, math.min(#left, #right) do
    if left:byte(place) ~= right:byte(place) then return left:byte(place) < right:byte(place) end
  end
  return #left < #right
end

local function answer(keys, head)
  model = model or head.first_model
  if not head.sizes[model] then return redis.error_reply("MODEL the space has no such model") end
  local sets = keys .. "sets:" .. (head.numbering == 0 and "" or ("@%d:"):format(head.numbering))
  local position = id:match("^[1-9]%d*$") and tonumber(id) - 1
  local function is_in(set) return redis.call("GETBIT", existing(sets .. set), position) == 1 end
  if not (position and position < head.numbered and is_in("present")) then
    local row = row_of(keys)
    if not row then return redis.error_reply("ABSENT the space has no such object") end
    position = head.numbered + row
  end

  local possible, accepting = {}, {}
  table.sort(head.classes, by_bytes)
  for _, class in ipairs(head.classes) do
    if is_in(model .. ":upper:" .. class) then
      table.insert(possible, cjson.encode(class))
      if is_in(model .. ":lower:" .. class) then table.insert(accepting, class) end
    end
  end
  -- cjson would write an empty list as {}.
  return ('{"object":%s,"decision":%s,"possible":[%s],"model":%s,"version":%d,"time":%s}'):format(
    cjson.encode(id), cjson.encode(#accepting == 1 and accepting[1] or cjson.null),
    table.concat(possible, ","), cjson.encode(model), head.version, cjson.encode(head.time))
end

for _, partition in ipairs(KEYS) do
  local stamp, head = unpack(redis.call("HMGET", partition, "stamp", "space:" .. space))
  if stamp and stamp:match("^1:") and head then
    head = cjson.decode(head)
    if head.damaged then return redis.error_reply("DAMAGED this space's log cannot be replayed") end
    return answer(partition .. ":" .. percent_encoded(space) .. ":", head)
  end
end
return redis.error_reply("UNKNOWN no such space, or the cache is rebuilding")
