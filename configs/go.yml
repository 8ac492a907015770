# Go's own benchmarks, read from stdout. -benchmem adds B/op and allocs/op to ns/op.
# Unless you need custom metrics, `go: ./...` is far quicker: see docs/suites.md.
threshold: {time: 5%, memory: 10%}
benchmarks:
  suite:
    # A plain `go test`, without a pipe or a script round it, lets restarts skip what is settled.
    # perfwatch repeats the call, so keep each short.
    command: go test -run '^$' -bench . -benchmem -benchtime 100ms ./...
    format: go
