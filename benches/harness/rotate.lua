-- POSTs files in rotation, and ends with a summary in JSON. The arguments are a number and the files.
-- Unless that number is 0, it counts up with each request and replaces every @ in the body.
-- wrk shares the cores with the server, so requests are prepared once and replies never reach Lua.

local prepared, last, number = {}, 0, 0

local function pieces(body)
  local found = {}
  for piece in (body .. "@"):gmatch("([^@]*)@") do
    found[#found + 1] = piece
  end
  return found
end

function init(arguments)
  number = tonumber(arguments[1])
  for index = 2, #arguments do
    local file = assert(io.open(arguments[index], "rb"))
    local body = file:read("*a")
    file:close()
    prepared[index - 1] = number == 0 and wrk.format("POST", nil, nil, body) or pieces(body)
  end
end

function request()
  last = last % #prepared + 1
  if number == 0 then
    return prepared[last]
  end
  number = number + 1
  return wrk.format("POST", nil, nil, table.concat(prepared[last], string.format("%d", number)))
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"replies": %d, "duration_us": %d, "p99_us": %d, "refused": %d, "lost": %d}',
    summary.requests, summary.duration, latency:percentile(99), errors.status,
    errors.connect + errors.read + errors.write + errors.timeout))
end
