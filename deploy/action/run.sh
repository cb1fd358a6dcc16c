#!/usr/bin/env bash
# Fetches the base branch, trusts its config, and runs the command. action.yml describes the INPUT_ variables.
set -euo pipefail

branch=${INPUT_BASE#refs/heads/}
base=refs/remotes/origin/$branch

if [[ $INPUT_COMMAND == code-review ]]; then
  arguments=(code-review)
else
  arguments=(check "$INPUT_COMMAND")
fi
if [[ $INPUT_COMMAND == code-review && -n $INPUT_PULL_REQUEST ]]; then
  arguments+=("--pr=$INPUT_PULL_REQUEST")
elif [[ -n $branch ]]; then
  arguments+=("--base=$base")
fi
if [[ -n $INPUT_SARIF ]]; then
  arguments+=("--sarif=$INPUT_SARIF")
fi
while read -r argument; do
  if [[ -n $argument ]]; then arguments+=("$argument"); fi
done <<<"$INPUT_ARGS"
unset INPUT_COMMAND INPUT_BASE INPUT_SARIF INPUT_ARGS INPUT_PULL_REQUEST

# On a self-hosted runner, trust must not outlast the job.
export CONCLAVE_HOME=${CONCLAVE_HOME:-$RUNNER_TEMP/conclave-home}
trap 'conclave stop >/dev/null 2>&1 || true' EXIT

if [[ -z $branch ]]; then
  conclave trust
else
  if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
    git fetch --quiet --no-tags --unshallow origin "+refs/heads/$branch:$base"
  elif ! git show-ref --verify --quiet "$base"; then
    git fetch --quiet --no-tags origin "+refs/heads/$branch:$base"
  fi
  conclave trust "--base=$base"
fi
conclave "${arguments[@]}"
