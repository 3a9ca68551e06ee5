#!/usr/bin/env bash
# Drives serve-mcp with the MCP Inspector, the TypeScript and Python SDKs and the conformance suite.
# Needs Node 22.6 or later and uv. The counterparts are pinned in serve/ and kept in .cache/interop.
set -euo pipefail

source "$(dirname "$0")/setup.sh"
prepare serve
mkdir "$work/root"
echo "export const heron = 1" >"$work/root/main.ts"
export PATH=$cache/node_modules/.bin:$PATH AGENTCHAT_HOME=$work/home MCP_CATALOG_PATH=$work/catalog.json TOKEN=interop-$RANDOM$RANDOM
unset AGENTCHAT_SERVE_TOKEN
echo "$TOKEN" >"$work/token"

inspector() {
  inspect searchKnowledge "${@:2}" --method tools/list --strict
  inspect shipped "${@:2}" --method tools/call --tool-name getOrderStatus --tool-arg orderId=A-1024
  inspect "30 days" "${@:2}" --method resources/read --uri docs://kb/returns
  echo "ok  Inspector, $1"
}

serve serve-mcp
inspector stdio "$binary" serve-mcp
inspector http "$url"
"$cache/venv/bin/python" "$here/serve/client.py" "$binary" "$url"

serve serve-mcp --root "$work/root" --calculate --token-file "$work/token"
inspect write_file "$url" --method tools/list --strict --header "Authorization: Bearer $TOKEN"
typescript client.ts "$binary" "$work/root" "$url"

serve serve-mcp --root "$work/root"
typescript conformance.ts "$url" "$work/reports"
