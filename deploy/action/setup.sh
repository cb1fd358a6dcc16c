#!/usr/bin/env bash
# Adds the binary's directory to PATH, and outputs the key under which the binary is cached.
set -euo pipefail

cd "$GITHUB_ACTION_PATH"
# The action's ref may be a branch or a tag that moves, so the key is a hash of its files.
source_hash=$(find . -name .git -prune -o -type f -print | LC_ALL=C sort |
  git hash-object --no-filters --stdin-paths | git hash-object --stdin)
directory=$RUNNER_TEMP/conclave-bin
has_go=false
if command -v go >/dev/null; then has_go=true; fi

echo "$directory" >>"$GITHUB_PATH"
{
  echo "directory=$directory"
  echo "key=conclave-$RUNNER_OS-$RUNNER_ARCH-$source_hash"
  echo "has-go=$has_go"
} >>"$GITHUB_OUTPUT"
