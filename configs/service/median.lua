-- Ends wrk's output with the median latency in microseconds.
-- By itself wrk exits with status 0 even if every request failed.
function done(summary, latency)
  for kind, count in pairs(summary.errors) do
    if count > 0 then
      io.stderr:write(count, " requests failed: ", kind, "\n")
      os.exit(1)
    end
  end
  print(latency:percentile(50))
end
