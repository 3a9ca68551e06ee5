#!/usr/bin/env bash
# Drives `agentchat mcp` against server-everything and servers written with the TypeScript and Python SDKs.
# Needs Node 22.6 or later and uv. The counterparts are pinned in client/ and serve/, and kept in .cache/interop.
set -euo pipefail

source "$(dirname "$0")/setup.sh"
prepare client
cd "$work"
export AGENTCHAT_HOME=$work/home OPENAI_API_KEY=not-for-servers

# expect CODE PATTERN ARGUMENT... runs `agentchat mcp` on server, and leaves what it printed in output.
expect() {
  local code=0
  output=$("$binary" mcp "${@:3}" --mcp "$server" </dev/null 2>&1) || code=$?
  [[ $code == "$1" && $output =~ $2 ]] && return
  printf 'FAIL mcp %s --mcp %s\nwanted exit %s and /%s/, got exit %s and:\n%s\n' "${*:3}" "$server" "$1" "$2" "$code" "$output" >&2
  return 1
}

# passes FILE ARGUMENT... runs a test file of client/ on server.
passes() {
  output=$("$binary" test "$here/client/$1" "${@:2}" --mcp "$server" </dev/null 2>&1) && echo "ok  $1" && return
  printf 'FAIL test %s\n%s\n' "$*" "$output" >&2
  return 1
}

everything() {
  expect 0 '"get-sum".*"demo://resource/.*"args-prompt"' list --json
  expect 0 'Echo: 你好' call echo '{"message": "你好"}'
  expect 0 '"humidity"' call get-structured-content '{"location": "Chicago"}'
  expect 0 'image/png.*saved as' call get-tiny-image
  expect 0 'completed' call trigger-long-running-operation '{"duration": 0.2, "steps": 2}'
  expect 0 '"action": "decline"' call trigger-elicitation-request
  expect 1 'expected number' call get-sum '{"a": "one", "b": 2}'
  expect 0 'Resource 7' read demo://resource/dynamic/text/7
  expect 0 'weather in Oslo' prompt args-prompt city=Oslo
  echo "ok  server-everything, $1"
}

# sdk LABEL REVISION checks what client/server.ts and client/server.py both offer.
sdk() {
  expect 0 '"add".*"fail".*"review"' list --json
  expect 0 '"sum": ?5' call add '{"a": 2, "b": 3}' --wire-log "$1.jsonl"
  grep -q "${2:-.}" <<<"$(grep -E 'tools/call|"initialize"' "$1.jsonl")" || { echo "FAIL $1 did not speak $2" >&2; return 1; }
  expect 1 'out of herons' call fail
  expect 0 '备忘 about otters' read memo://notes/otters
  expect 0 'Review herons closely' prompt review topic=herons
  echo "ok  $1"
}

web=("${node[@]}" --import "$cache/loopback.ts")
python=("$cache/venv/bin/python" "$here/client/server.py")

server="node '$reference' stdio"
expect 0 '"PATH"' call get-env
[[ $output != *not-for-servers* ]] || { echo "FAIL the server was given the API key" >&2; exit 1; }
everything stdio
passes everything.yaml
listen /mcp "${web[@]}" "$reference" streamableHttp
expect 0 'Gathering sources.*Research Report: otters' call simulate-research-query '{"topic": "otters"}' --trace
everything HTTP
listen /sse "${web[@]}" "$reference" sse
everything SSE

# On stdio the revision depends on how soon the server answers the probe.
server="${node[*]} '$cache/server.ts' stdio"
sdk "TypeScript SDK, stdio"
listen /mcp "${web[@]}" "$cache/server.ts" http
expect 0 '"action":"decline"' call confirm
sdk "TypeScript SDK, HTTP" 2026-07-28

server="'${python[0]}' '${python[1]}' stdio"
expect 0 '9007199254740993' call add '{"a": 9007199254740992, "b": 1}'
sdk "Python SDK, stdio"
listen /mcp "${python[@]}" streamable-http
sdk "Python SDK, HTTP" 2026-07-28
listen /sse "${python[@]}" sse
sdk "Python SDK, SSE"

server="FASTMCP_CHECK_FOR_UPDATES=off '${python[0]}' '$here/client/fast.py'"
passes fast.yaml --protocol 2025-11-25
expect 0 'task working.*3 herons' call count '{"birds": 3}' --protocol 2026-07-28 --trace
echo "ok  FastMCP, a task of 2026-07-28"
