#!/bin/sh
# Creates or upgrades Temporal's two databases. Each step does nothing when it
# has been done before. The tool reads SQL_HOST, SQL_PORT, SQL_USER and SQL_PASSWORD.
set -eu

schemas=${SCHEMA_DIR:-/etc/temporal/schema}/postgresql/v12

migrate() {
	temporal-sql-tool --plugin postgres12 --db "$1" create
	temporal-sql-tool --plugin postgres12 --db "$1" setup-schema -v 0.0
	temporal-sql-tool --plugin postgres12 --db "$1" update-schema -d "$schemas/$2/versioned"
}

migrate temporal temporal
migrate temporal_visibility visibility
