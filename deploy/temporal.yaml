# Temporal's dynamic configuration.

# PostgreSQL's id columns are narrower than the server's own limit.
limit.maxIDLength:
  - value: 255

# The server would otherwise report its version to Temporal's makers.
frontend.enableServerVersionCheck:
  - value: false
