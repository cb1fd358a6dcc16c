package spec

import "reflect"

// DBSchema is the db-schema server.
var DBSchema = Server{
	Name:        "db-schema",
	Description: "Designs relational schemas and writes their migrations",
	Tools: []Tool{{
		Name: "design_schema",
		Description: "Design tables, keys, indexes and relationships from requirements in prose. Uses a model; " +
			"code checks that every key and reference resolves.",
		Arguments: reflect.TypeFor[DesignSchemaArguments](),
		ReadOnly:  true,
	}, {
		Name: "generate_migration",
		Description: "Write up and down SQL for PostgreSQL, MySQL or SQLite that creates a schema, or changes an " +
			"earlier one into it. Needs no model.",
		Arguments: reflect.TypeFor[MigrationArguments[map[string]any]](),
	}},
}

// DatabaseOptions selects the SQL dialect.
type DatabaseOptions struct {
	Database string `json:"database" jsonschema:"postgres (the default), mysql, mariadb or sqlite"`
}

// DesignSchemaArguments are the arguments of design_schema.
type DesignSchemaArguments struct {
	Requirements string          `json:"requirements" required:"true"`
	Options      DatabaseOptions `json:"options"`
}

// MigrationArguments are the arguments of generate_migration. Design is the result type of design_schema.
type MigrationArguments[Design any] struct {
	Schema      Design          `json:"schema" required:"true" jsonschema:"What design_schema returns: tables[{name,columns[{name,type,nullable,unique,autoIncrement,default}],primaryKey,indexes[{name,columns,unique}]}] and relationships[{from{table,column},to{table,column},onDelete}]"`
	From        Design          `json:"from" jsonschema:"The schema as it is now, in the same form; without it, an empty database"`
	Description string          `json:"description" jsonschema:"Names the migration"`
	Options     DatabaseOptions `json:"options"`
	OutputDir   string          `json:"outputDir" jsonschema:"A folder in the project for new .up.sql and .down.sql files"`
}
