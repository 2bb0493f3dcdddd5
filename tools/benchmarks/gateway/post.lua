-- Makes wrk post the file that is its first argument, and end its output with a line of JSON. Any further
-- arguments are paths to take in turn.
function init(args)
  wrk.method = "POST"
  wrk.headers["Content-Type"] = "application/json"
  wrk.body = assert(io.open(args[1])):read("*a")
  requests = {wrk.format()}
  for i = 2, #args do requests[i - 1] = wrk.format(nil, args[i]) end
end

local sent = 0
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function done(summary, latency)
  local errors = 0
  for _, count in pairs(summary.errors) do errors = errors + count end
  print(string.format('{"requests":%d,"errors":%d,"p99":%f}', summary.requests, errors, latency:percentile(99) / 1e6))
end
