#!/bin/sh
# timed.sh NAME COMMAND...: runs the command, and says how long it took.
name=$1
shift
began=$(date +%s)
"$@"
status=$?
echo "== $name: $(($(date +%s) - began)) s$([ $status -eq 0 ] || echo ', FAILED')"
exit $status
