#!/usr/bin/env bash
# Runs the official conformance suite's client scenarios through the bridge, and prints the scores last.
# Needs Node 22 or later. The suite and its reports are kept in .cache/interop/conformance.
set -euo pipefail

cd "$(dirname "$0")/.."
cache=$PWD/.cache/interop/conformance
suite=@modelcontextprotocol/conformance
pin=$(node -p "require('./scripts/interop/serve/package.json').dependencies['$suite']") # one version for both sides

mkdir -p "$cache"
if [[ $pin != "$(cat "$cache/installed" 2>/dev/null)" ]]; then
  npm install --prefix "$cache" --ignore-scripts --no-audit --no-fund --loglevel error --save-exact "$suite@$pin"
  echo "$pin" >"$cache/installed"
fi
go build -o "$cache/driver" ./scripts/conformance
cd "$cache"
rm -rf reports
mkdir reports

scores=()
status=0

# score REVISION TOTAL runs the scenarios that REVISION requires. All must pass.
score() {
  local log=reports/$1.log marks passed
  # The summary decides, since scenarios that are not scored may fail.
  NO_COLOR=1 node_modules/.bin/conformance client --command ./driver --requirements "$1" --output-dir "reports/$1" >"$log" 2>&1 || true
  # Its summary has a line for each scenario, and then names again, indented, those that are not scored.
  marks=$(awk '
    /SUITE SUMMARY/ { summary = 1 }
    summary && /^(✓|✗) / { sub(/:$/, "", $2); order[++n] = $2; mark[$2] = $1 }
    summary && /^  (✓|✗) / { unscored[$2] = 1 }
    END { for (i = 1; i <= n; i++) if (!(order[i] in unscored)) print mark[order[i]], order[i] }' "$log")
  if [[ $(grep -c . <<<"$marks") != "$2" ]]; then
    tail -n 30 "$log" >&2
    echo "error: the suite did not report $2 scored scenarios for $1; see $cache/$log" >&2
    exit 1
  fi
  sed "s/^/$1 /" <<<"$marks"
  passed=$(grep -c '^✓' <<<"$marks" || true)
  scores+=("$1: $passed of $2")
  ((passed == $2)) || status=1
}

score 2026-07-28 32
score 2025-11-25 18
echo "reports: $cache/reports"
printf '%s\n' "${scores[@]}"
exit $status
