#!/usr/bin/env bash
# Runs a command with the servers of the everyday jobs on its PATH. They restart for every run of a job, so they are
# installed once, and not looked up each time by npx and uvx.
set -euo pipefail

npm_version=2026.8.31
pypi_version=2026.10.19

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/agentchat/everyday-$npm_version-$pypi_version

die() { printf 'everyday: %s\n' "$*" >&2; exit 1; }

install_servers() {
  echo "everyday: installing the servers into $prefix"
  mkdir -p "$prefix"
  npm install --loglevel error --no-audit --no-fund --ignore-scripts --prefix "$prefix" \
    "@modelcontextprotocol/server-filesystem@$npm_version" "@modelcontextprotocol/server-memory@$npm_version" ||
    die "npm could not install the servers; check the network and run this again"
  python3 -m venv --clear "$prefix/venv" || die "the servers need Python 3.10 or later with venv and pip"
  "$prefix/venv/bin/python" -m pip install --quiet --disable-pip-version-check \
    "mcp-server-git==$pypi_version" "mcp-server-time==$pypi_version" ||
    die "pip could not install the servers; check the network and run this again"
  touch "$prefix/.complete"
}

[[ $# -gt 0 ]] || { echo "usage: $0 COMMAND [ARG...]" >&2; exit 2; }
for program in node npm python3 git; do
  command -v "$program" >/dev/null || die "$program is missing; install it and run this again"
done
[[ -f $prefix/.complete ]] || install_servers >&2

export PATH=$here:$prefix/node_modules/.bin:$prefix/venv/bin:$PATH
exec "$@"
