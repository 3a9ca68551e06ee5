#!/usr/bin/env bash
# Asks a real model the dogfood question, and checks that the call went through
# a serve-mcp subprocess and that the answer uses its result.
set -euo pipefail

[[ $# -ge 1 && -x $1 ]] || { echo "usage: $0 BINARY [FLAG...]" >&2; exit 2; }
binary=$1
shift

configured=0
"$binary" configured || configured=$?
if ((configured == 1)); then
  echo "smoke: skipped, since no endpoint is set; set OPENAI_API_KEY or OPENAI_BASE_URL, or run make smoke-local"
  exit 0
elif ((configured != 0)); then
  exit "$configured"
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
fail() { echo "smoke: FAILED: $1" >&2; exit 1; }

answer=$("$binary" -p "Where is order A-1024?" --trace --no-stdin --no-save --no-pin --no-mcp-config \
  --mcp "'$binary' serve-mcp" --wire-log "$work/wire" "$@") || fail "the turn did not end in an answer"
echo "$answer"

grep -q '"tools/call".*"getOrderStatus"\|"tools/call".*"A-1024"' "$work/wire" || fail "the model did not call getOrderStatus through the subprocess"
grep -q '"receive".*"status":"shipped"' "$work/wire" || fail "the subprocess did not report the order as shipped"
grep -qi 'shipped' <<<"$answer" || fail "the answer does not say that the order has shipped"
echo "smoke: passed"
