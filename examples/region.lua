-- Reads one object's region from Redis, and returns it with the space's version.
--
--     redis-cli -u "$ROUGHSTREAM_REDIS" --eval examples/region.lua '{roughstream:'{0..7}'}' \
--         , SPACE MODEL CLASS POSITION [NUMBERING VERSION]
--
-- The keys are the partitions to look in. A script is atomic, so all that it reads is one version.
local space, model, class, position = unpack(ARGV)
-- The position is of this numbering, and was learnt at this version.
local numbering, learnt = ARGV[5] or "0", tonumber(ARGV[6] or "1")

local function percent_encoded(text)
  return (text:gsub("[^A-Za-z0-9._~-]", function(byte) return ("%%%02X"):format(byte:byte()) end))
end

for _, partition in ipairs(KEYS) do
  local stamp, head = unpack(redis.call("HMGET", partition, "stamp", "space:" .. space))
  if stamp and stamp:match("^1:") and head then
    head = cjson.decode(head)
    if head.damaged then return redis.error_reply("DAMAGED this space's log cannot be replayed") end
    if head.structures == 0 then return redis.error_reply("EMPTY this space has no structures") end
    if head.last_deleted >= learnt then
      return redis.error_reply("DELETED the position is of an earlier space of this name")
    end
    if head.numbering ~= tonumber(numbering) then
      return redis.error_reply("RENUMBERED look the position up again, with its numbering")
    end

    local keys = partition .. ":" .. percent_encoded(space) .. ":sets:"
    if head.numbering ~= 0 then keys = keys .. "@" .. numbering .. ":" end
    local lower, upper = keys .. model .. ":lower:" .. class, keys .. model .. ":upper:" .. class
    -- GETBIT would read a missing key as an empty set.
    if redis.call("EXISTS", lower, upper) < 2 then
      return redis.error_reply("MISSING no such model or class, or the cache has lost the set")
    end
    if redis.call("GETBIT", keys .. "present", position) == 0 then
      return redis.error_reply("ABSENT no object is at this position")
    end
    local bits = redis.call("GETBIT", lower, position) .. redis.call("GETBIT", upper, position)
    local regions = {["11"] = "accept", ["01"] = "defer", ["10"] = "conflict", ["00"] = "reject"}
    return {regions[bits], head.version}
  end
end
return redis.error_reply("UNKNOWN no such space, or the cache is rebuilding")
