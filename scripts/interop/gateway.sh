#!/usr/bin/env bash
# Drives the gateway, in front of server-everything, with the Inspector and the official SDKs.
# Needs Node 24 and uv. Usage: gateway.sh BINARY
set -euo pipefail

source "$(dirname "$0")/setup.sh"
prepare client
prepare serve
export PATH=$cache/node_modules/.bin:$PATH MCP_CATALOG_PATH=$work/catalog.json TOKEN=interop-$RANDOM$RANDOM
export AGENTCHAT_HOME=$work/home
unset AGENTCHAT_SERVE_TOKEN
cd "$work"
echo "$TOKEN" >token
"$binary" mcp add everything -- node "$reference" stdio >/dev/null

inspector() {
  inspect get-sum "${@:2}" --method tools/list
  inspect 'is 5' "${@:2}" --method tools/call --tool-name get-sum --tool-arg a=2 b=3
  inspect architecture "${@:2}" --method resources/list
  inspect simple-prompt "${@:2}" --method prompts/list
  echo "ok  gateway, Inspector, $1"
}

serve gateway
inspector stdio "$binary" gateway -e "AGENTCHAT_HOME=$AGENTCHAT_HOME"
inspector http "$url"

serve gateway --tool-budget 0 --token-file token
typescript gateway.ts "$binary" "$url"

serve gateway --tool-budget 2KB
"$cache/venv/bin/python" "$here/serve/gateway.py" "$binary" "$url"
