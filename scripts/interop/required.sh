#!/usr/bin/env bash
# Runs the conformance suite's required server scenarios on a server of our own, directly and through the gateway.
# Needs Node 22.6 or later and uv. Usage: required.sh BINARY
set -euo pipefail

source "$(dirname "$0")/setup.sh"
prepare serve
export PATH=$cache/node_modules/.bin:$PATH
unset AGENTCHAT_SERVE_TOKEN
cd "$work"

runs=()
for revision in 2025-11-25 2026-07-28; do
  export AGENTCHAT_HOME=$work/home-$revision
  listen /mcp "${node[@]}" "$cache/fixture.ts"
  direct=$server
  listen /mcp "${node[@]}" "$cache/fixture.ts"
  # The scenarios look for their tools in the list, and add some, which a pin would hold back.
  serve gateway --mcp "$server" --tool-budget 0 --no-pin
  typescript required.ts "$revision" "$direct" "$url" "$work/$revision" &
  runs+=($!)
done
for run in "${runs[@]}"; do wait "$run"; done
