package dbschema

import (
	"cmp"
	"fmt"
	"strings"

	"ariga.io/atlas/sql/migrate"
	"ariga.io/atlas/sql/mysql"
	"ariga.io/atlas/sql/postgres"
	"ariga.io/atlas/sql/schema"
	"ariga.io/atlas/sql/sqlite"

	"github.com/conclave/conclave/internal/text"
)

const (
	postgresName = "postgres"
	mysqlName    = "mysql"
	sqliteName   = "sqlite"
)

// dialect holds the database-specific settings that translate a Schema to SQL.
type dialect struct {
	name      string
	differ    schema.Differ
	planner   migrate.PlanApplier
	parseType func(string) (schema.Type, error)
	// typeNames maps each type kind that has a different name in this database to that name.
	typeNames     map[string]string
	autoIncrement schema.Attr
	randomUUID    string
	formatLiteral func(value string, t columnType) schema.Expr
}

func findDialect(name string) (*dialect, error) {
	switch text.FoldName(name) {
	case "", "postgres", "postgresql", "pg":
		return &dialect{
			name: postgresName, differ: postgres.DefaultDiff, planner: postgres.DefaultPlan,
			parseType:     postgres.ParseType,
			typeNames:     map[string]string{"float": "double precision", "json": "jsonb", "binary": "bytea"},
			autoIncrement: &postgres.Identity{Generation: "BY DEFAULT"},
			randomUUID:    "gen_random_uuid()",
			formatLiteral: formatPostgresLiteral,
		}, nil
	case "mysql", "mariadb":
		return &dialect{
			name: mysqlName, differ: mysql.DefaultDiff, planner: mysql.DefaultPlan, parseType: mysql.ParseType,
			typeNames: map[string]string{
				"integer": "int", "float": "double", "boolean": "bool", "uuid": "char(36)", "text": "longtext",
				"timestamp": "datetime", "timestamptz": "datetime", "binary": "longblob",
			},
			autoIncrement: &mysql.AutoIncrement{},
			randomUUID:    "(uuid())",
			formatLiteral: formatMySQLLiteral,
		}, nil
	case "sqlite", "sqlite3":
		return &dialect{
			name:      sqliteName,
			differ:    sqlite.DefaultDiff,
			planner:   sqlite.DefaultPlan,
			parseType: sqlite.ParseType,
			// SQLite gives unknown types such as uuid numeric affinity, which converts numeric text to numbers.
			typeNames: map[string]string{
				"smallint": "integer", "bigint": "integer", "float": "real", "uuid": "text", "json": "text",
				"time":      "text",
				"timestamp": "datetime", "timestamptz": "datetime", "binary": "blob",
			},
			autoIncrement: &sqlite.AutoIncrement{},
			randomUUID: "lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || " +
				"substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6)))",
			formatLiteral: formatSQLiteLiteral,
		}, nil
	}
	return nil, fmt.Errorf("unsupported database %q: expected one of postgres, mysql, mariadb, sqlite", name)
}

func quoteLiteral(value string) string { return "'" + strings.ReplaceAll(value, "'", "''") + "'" }

// The meaning of a backslash in a plain literal depends on a server setting, so each dialect formats
// values that contain one unambiguously.

func formatPostgresLiteral(value string, _ columnType) schema.Expr {
	if strings.Contains(value, `\`) {
		return &schema.RawExpr{X: "E" + quoteLiteral(strings.ReplaceAll(value, `\`, `\\`))}
	}
	return &schema.RawExpr{X: quoteLiteral(value)}
}

func formatMySQLLiteral(value string, t columnType) schema.Expr {
	// These types accept only expression defaults, in which MariaDB stores quotes escaped with a backslash.
	needsExpression := t.kind == "text" || t.kind == "json"
	switch {
	case strings.Contains(value, `\`) || needsExpression && strings.Contains(value, "'"):
		return &schema.RawExpr{X: fmt.Sprintf("(convert(0x%x using utf8mb4))", value)}
	case needsExpression:
		return &schema.RawExpr{X: "(" + quoteLiteral(value) + ")"}
	}
	return &schema.Literal{V: quoteLiteral(value)}
}

func formatSQLiteLiteral(value string, _ columnType) schema.Expr {
	if strings.Contains(value, `\`) {
		return &schema.RawExpr{X: quoteLiteral(value)}
	}
	return &schema.Literal{V: quoteLiteral(value)}
}

func (d *dialect) buildColumn(c Column) (*schema.Column, error) {
	def, err := c.parseDefinition()
	if err != nil {
		return nil, err
	}
	sqlType := cmp.Or(d.typeNames[def.kind], def.kind)
	if def.kind == "decimal" {
		sqlType += fmt.Sprintf("(%d,%d)", def.size, def.scale)
	} else if def.size > 0 {
		sqlType += fmt.Sprintf("(%d)", def.size)
	}
	parsed, err := d.parseType(sqlType)
	if err != nil {
		return nil, err
	}
	column := schema.NewColumn(c.Name).SetType(parsed).SetNull(c.Nullable)
	if def.serial {
		column.AddAttrs(d.autoIncrement)
	}
	switch def.defaultValue.kind {
	case unquotedDefault:
		column.Default = &schema.Literal{V: def.defaultValue.text}
	case quotedDefault:
		column.Default = d.formatLiteral(def.defaultValue.text, def.columnType)
	case randomDefault:
		column.Default = &schema.RawExpr{X: d.randomUUID}
	case nowDefault:
		column.Default = &schema.RawExpr{X: cmp.Or(map[string]string{"date": "(CURRENT_DATE)",
			"time": "(CURRENT_TIME)"}[def.kind], "CURRENT_TIMESTAMP")}
	}
	return column, nil
}

// buildSchema converts a validated Schema to an Atlas schema.
func (d *dialect) buildSchema(s Schema) (*schema.Schema, error) {
	atlasSchema := schema.New("")
	tables, columns := map[string]*schema.Table{}, map[ColumnRef]*schema.Column{}
	for _, t := range s.Tables {
		table := schema.NewTable(t.Name)
		for _, c := range t.Columns {
			column, err := d.buildColumn(c)
			if err != nil {
				return nil, fmt.Errorf("%s.%s: %w", t.Name, c.Name, err)
			}
			table.AddColumns(column)
			columns[ColumnRef{t.Name, c.Name}] = column
		}
		for i, key := range t.listKeys() {
			index := schema.NewIndex(key.Name)
			for _, name := range key.Columns {
				index.AddColumns(columns[ColumnRef{t.Name, name}])
			}
			if i == 0 {
				table.SetPrimaryKey(index)
			} else {
				table.AddIndexes(index.SetUnique(key.Unique))
			}
		}
		atlasSchema.AddTables(table)
		tables[t.Name] = table
	}
	for _, r := range s.Relationships {
		tables[r.From.Table].AddForeignKeys(schema.NewForeignKey(r.Name).
			AddColumns(columns[r.From]).SetRefTable(tables[r.To.Table]).AddRefColumns(columns[r.To]).
			SetOnDelete(schema.ReferenceOption(r.OnDelete)))
	}
	return atlasSchema, nil
}
