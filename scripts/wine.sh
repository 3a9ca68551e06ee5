#!/usr/bin/env bash
# Runs the tests of the Windows build under wine (Debian: apt-get install wine wine64).
# Arguments go to go test; the default is the command line's tests.
set -euo pipefail
cd "$(dirname "$0")/.."

command -v wine >/dev/null || { echo "wine is not installed" >&2; exit 2; }
export WINEPREFIX=$PWD/.cache/wine WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml=
mkdir -p "$WINEPREFIX"
wine winecfg -v win10 &>/dev/null
trap 'wineserver -k || true' EXIT # it fails if the server has already ended

# Go takes its random numbers from a library that wine 8 lacks. This one only forwards to an older function.
library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
if [[ ! -e $library ]]; then
  printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$WINEPREFIX/random.def"
  ld -m i386pep --shared --entry 0 -o "$library" "$WINEPREFIX/random.def"
fi

# Wine 8 also lacks the call with which Go removes a folder tree, so Go is told to use its older one.
printf 'package windows\nfunc init() { TestDeleteatFallback = true }\n' >"$WINEPREFIX/delete.txt"
printf '{"Replace": {"%s": "%s"}}' "$(go env GOROOT)/src/internal/syscall/windows/wine.go" "$WINEPREFIX/delete.txt" >"$WINEPREFIX/overlay.json"

GOOS=windows go test -vet off -overlay "$WINEPREFIX/overlay.json" -exec wine "${@:-./cmd/agentchat}" </dev/null
