#!/usr/bin/env bash
# Makes a job's fresh folder into a repository, and serves it with mcp-server-git.
set -euo pipefail

# Every job has this file, so a folder without it is somebody's own.
[[ -f .memory.jsonl ]] || { echo "$PWD is not the folder of an everyday job" >&2; exit 1; }

# The user's hooks, signing and default branch must not change a job.
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

make_repository() {
  git init --quiet --template= --initial-branch main
  git config user.name Tester
  git config user.email tester@example.com
  mkdir -p .git/info .git/hooks
  printf '%s\n' .memory.jsonl .history.sh >.git/info/exclude
  if [[ -f .history.sh ]]; then
    sh -e .history.sh
    rm .history.sh
  fi

  # An expectation can read only files, so each new commit adds "BRANCH: SUBJECT" and its paths to one.
  : >.git/commits
  cat >.git/hooks/post-commit <<'HOOK'
#!/bin/sh
echo "$(git branch --show-current): $(git log -1 --format=%s)" >>.git/commits
git diff-tree --root --no-commit-id --name-only -r HEAD >>.git/commits
HOOK
  chmod +x .git/hooks/post-commit
}

[[ -d .git ]] || make_repository >&2
exec mcp-server-git --repository .
