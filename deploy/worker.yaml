# The config.yaml of every worker: models for roles, limits, reviewers' public keys.
# Provider keys come from the environment, never from here.
# After a change, run `docker compose up --detach --force-recreate --no-deps worker`.
