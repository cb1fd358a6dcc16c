# Conclave reads the staged content from git, so it takes no file names. With nothing staged, as in
# `pre-commit run --all-files` in CI, `--focus security` checks the whole project.
- id: conclave
  name: conclave
  description: Review and scan the staged changes. Builds Conclave from source.
  entry: conclave check --focus security
  language: golang
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0

- id: conclave-system
  name: conclave
  description: Review and scan the staged changes, with the conclave on PATH.
  entry: conclave check --focus security
  language: system
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0
