#!/bin/sh
# Profiles one Go benchmark, and writes folded stacks. Use it as:
#   profile: sh go.sh {case} {output}
set -eu
package=${1%%.Benchmark*}
name=Benchmark${1#*.Benchmark}
pattern=$(printf '%s\n' "$name" | sed 's/[][\\.+*?()|{}^$]/\\&/g; s|/|$/^|g')

go test -trimpath=false -run '^$' -bench "^$pattern\$" -benchtime 2s \
    -o "$2.test" -cpuprofile "$2.pprof" "$package"
# pprof prints each stack as a block: its time and innermost call, and then the callers.
go tool pprof -traces -lines -sample_index=samples "$2.test" "$2.pprof" | awk '
    /^-----------\+/ { if (stack) print stack, count; stack = ""; inside = 1; next }
    inside {
        sub(/ \(inline\)$/, "")
        if (!stack) { count = $1; $1 = "" }
        name = $1 ? $1 : $2
        place = substr($0, index($0, name) + length(name) + 1)
        sub(/.*\//, "", name)
        stack = name " (" place ")" (stack ? ";" stack : "")
    }' >"$2"
