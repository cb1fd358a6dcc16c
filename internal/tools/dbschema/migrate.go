package dbschema

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"ariga.io/atlas/sql/migrate"
	_ "modernc.org/sqlite" // driver for dry runs of SQLite migrations

	"github.com/conclave/conclave/internal/tools/generate"
)

// generateScript returns the SQL that migrates the validated schema from to the validated schema to.
func (d *dialect) generateScript(ctx context.Context, from, to Schema) (string, error) {
	stages := []Schema{from, to}
	if d.name != sqliteName && len(from.Tables) > 0 && len(to.Tables) > 0 {
		// A foreign key blocks changes to its columns and indexes, so affected foreign keys are dropped first
		// and added last.
		unchanged := findUnchangedRelationships(from, to)
		stages = []Schema{from, {Tables: from.Tables, Relationships: unchanged},
			{Tables: to.Tables, Relationships: unchanged}, to}
	}
	var statements []string
	for i := 1; i < len(stages); i++ {
		planned, err := d.planStatements(ctx, stages[i-1], stages[i])
		if err != nil {
			return "", fmt.Errorf("plan the migration: %w", err)
		}
		statements = append(statements, planned...)
	}
	if len(statements) == 0 {
		return "", nil
	}
	if last := len(statements) - 1; d.name == sqliteName && strings.HasPrefix(statements[0], "PRAGMA") {
		// Inside a caller's transaction SQLite ignores the pragma, and dropping a
		// rebuilt table would cascade into its children. BEGIN fails there instead.
		statements = slices.Concat(statements[:1], []string{"BEGIN"}, statements[1:last], []string{"COMMIT"},
			statements[last:])
	}
	return strings.Join(statements, ";\n\n") + ";\n", nil
}

func (d *dialect) planStatements(ctx context.Context, from, to Schema) ([]string, error) {
	before, err := d.buildSchema(from)
	if err != nil {
		return nil, err
	}
	after, err := d.buildSchema(to)
	if err != nil {
		return nil, err
	}
	changes, err := d.differ.SchemaDiff(before, after)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	plan, err := d.planner.PlanChanges(ctx, "migration", changes, func(o *migrate.PlanOptions) {
		o.Indent, o.SchemaQualifier = "  ", new(string)
	})
	if err != nil {
		return nil, err
	}
	statements := make([]string, len(plan.Changes))
	for i, change := range plan.Changes {
		statements[i] = change.Cmd
	}
	return statements, nil
}

// findUnchangedRelationships returns the relationships that are identical in both schemas, including the
// types and keys of their columns.
func findUnchangedRelationships(from, to Schema) []Relationship {
	describe := func(r Relationship, tables map[string]*Table) string {
		description := fmt.Sprint(r)
		for _, end := range []ColumnRef{r.From, r.To} {
			column := tables[end.Table].findColumn(end.Column)
			def, _ := column.parseDefinition()
			description += fmt.Sprint(def, column.Nullable, tables[end.Table].listKeysStartingWith(end.Column))
		}
		return description
	}
	before, after, existed := from.indexTablesByName(), to.indexTablesByName(), map[string]bool{}
	for _, r := range from.Relationships {
		existed[describe(r, before)] = true
	}
	return slices.DeleteFunc(slices.Clone(to.Relationships), func(r Relationship) bool {
		return !existed[describe(r, after)]
	})
}

// checkUnsafeChanges adds a warning for each change that loses data or may fail on a non-empty table.
func checkUnsafeChanges(from, to Schema, report *generate.Report) error {
	after := to.indexTablesByName()
	for _, oldTable := range from.Tables {
		table := after[oldTable.Name]
		if table == nil {
			report.AddWarning("up drops the table %s, and down does not restore its rows", oldTable.Name)
			continue
		}
		for _, c := range oldTable.Columns {
			if table.findColumn(c.Name) == nil {
				report.AddWarning("up drops the column %s.%s, and down does not restore its values", oldTable.Name,
					c.Name)
			}
		}
		for _, c := range table.Columns {
			columnRef, previous := ColumnRef{oldTable.Name, c.Name}, oldTable.findColumn(c.Name)
			newDefinition, _ := c.parseDefinition()
			if previous == nil {
				if !c.Nullable && !newDefinition.serial && newDefinition.defaultValue.kind == noDefault {
					report.AddWarning("%s is new, required and has no default, so existing rows have no value for it",
						columnRef)
				}
				continue
			}
			oldDefinition, _ := previous.parseDefinition()
			if oldDefinition.serial != newDefinition.serial {
				return fmt.Errorf("%s: changing autoIncrement on an existing column is not supported", columnRef)
			}
			if oldDefinition.columnType != newDefinition.columnType {
				report.AddWarning("%s changes from %s to %s: check that its values convert", columnRef, previous.Type,
					c.Type)
			}
			if previous.Nullable && !c.Nullable {
				report.AddWarning("%s becomes required: backfill its NULL values first", columnRef)
			}
		}
	}
	return nil
}

// maxDryRunTables limits the dry run, because SQLite reloads the whole schema for each altered table.
const maxDryRunTables = 100

// dryRunScripts executes scripts in order on an empty in-memory SQLite database.
func dryRunScripts(ctx context.Context, scripts ...string) error {
	db, err := sql.Open("sqlite", ":memory:?_pragma=foreign_keys(1)")
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	for _, script := range scripts {
		if _, err := db.ExecContext(ctx, script); err != nil {
			return fmt.Errorf("SQLite rejected the migration: %w", err)
		}
	}
	return nil
}
