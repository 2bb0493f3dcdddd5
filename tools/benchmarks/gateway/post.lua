-- Makes wrk post the file that is its argument, and end its output with a line of JSON.
function init(args)
  wrk.method = "POST"
  wrk.headers["Content-Type"] = "application/json"
  wrk.body = assert(io.open(args[1])):read("*a")
end

function done(summary, latency)
  local errors = 0
  for _, count in pairs(summary.errors) do errors = errors + count end
  print(string.format('{"requests":%d,"errors":%d,"p99":%f}', summary.requests, errors, latency:percentile(99) / 1e6))
end
