# shellcheck shell=bash disable=SC2034 # The scripts that source this one use its variables.
# What client.sh, serve.sh and gateway.sh share. They source it with their own arguments.

[[ $# == 1 && -x $1 ]] || { echo "usage: $0 BINARY" >&2; exit 2; }
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
here=$(cd "$(dirname "$0")" && pwd)
installs=$here/../../.cache/interop
reference=$installs/client/node_modules/@modelcontextprotocol/server-everything/dist/index.js
node=(node --experimental-strip-types --no-warnings)

work=$(mktemp -d)
servers=()
trap '((${#servers[@]} == 0)) || kill "${servers[@]}"; wait; rm -rf "$work"' EXIT

# prepare FOLDER installs the counterparts that are pinned in FOLDER, and sets cache to where they are.
prepare() {
  local pins
  cache=$installs/$1
  pins=$(cat "$here/$1/package.json" "$here"/{serve,"$1"}/requirements.txt)
  mkdir -p "$cache"
  cp "$here/$1"/{package.json,*.ts} "$cache" # Node looks for packages beside the script
  [[ $pins == "$(cat "$cache/installed" 2>/dev/null)" ]] && return
  npm install --prefix "$cache" --ignore-scripts --no-audit --no-fund --loglevel error
  uv venv --quiet --allow-existing "$cache/venv"
  uv pip install --quiet --python "$cache/venv" --requirement "$here/serve/requirements.txt" \
    --requirement "$here/$1/requirements.txt"
  echo "$pins" >"$cache/installed"
}

# start COMMAND... starts a server that prints its loopback address, and sets address.
start() {
  local log=$work/${#servers[@]}.log
  "$@" >"$log" 2>&1 &
  servers+=($!)
  for _ in {1..300}; do
    address=$(grep -som1 'http://127.0.0.1:[0-9]*' "$log") && return
    sleep 0.1
  done
  cat "$log" >&2
  return 1
}

# listen PATH COMMAND... starts someone else's server, and sets server to its URL.
listen() {
  start env -i PATH="$PATH" "${@:2}"
  server=$address$1
}

# serve COMMAND FLAG... starts agentchat's serve-mcp or gateway on a free port, and sets url.
serve() {
  start "$binary" "$@" --http 0
  url=$address/mcp
}

# inspect WANT ARGUMENT... expects WANT in what the Inspector prints.
inspect() {
  local output
  output=$(mcp-inspector --cli "${@:2}") && grep -q "$1" <<<"$output" || { echo "$output" >&2; return 1; }
}

# typescript FILE ARGUMENT... runs a script of the folder that was prepared last.
typescript() { "${node[@]}" "$cache/$1" "${@:2}"; }
