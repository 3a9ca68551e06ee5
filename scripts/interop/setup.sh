# shellcheck shell=bash
# Sourced by client.sh and serve.sh, with their arguments. It sets binary, here, cache and work, and installs the
# counterparts that are pinned in the folder of the script's name.

[[ $# == 1 && -x $1 ]] || { echo "usage: $0 BINARY" >&2; exit 2; }
# shellcheck disable=SC2034 # The scripts that source this one use it.
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
here=$(cd "$(dirname "$0")" && pwd)
side=$(basename "$0" .sh)
cache=$here/../../.cache/interop/$side

pins=$(cat "$here/$side/package.json" "$here"/{serve,"$side"}/requirements.txt)
mkdir -p "$cache"
cp "$here/$side"/{package.json,*.ts} "$cache" # Node looks for packages beside the script
if [[ $pins != "$(cat "$cache/installed" 2>/dev/null)" ]]; then
  npm install --prefix "$cache" --ignore-scripts --no-audit --no-fund --loglevel error
  uv venv --quiet --allow-existing "$cache/venv"
  uv pip install --quiet --python "$cache/venv" --requirement "$here/serve/requirements.txt" \
    --requirement "$here/$side/requirements.txt"
  echo "$pins" >"$cache/installed"
fi

work=$(mktemp -d)
servers=()
trap '((${#servers[@]} == 0)) || kill "${servers[@]}"; wait; rm -rf "$work"' EXIT
