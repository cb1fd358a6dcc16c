// Package dbschema is the db-schema tool server: a model designs a schema, the package validates it,
// and the Atlas library generates the SQL.
package dbschema

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// Server returns the handlers of spec.DBSchema.
func Server() toolkit.Server {
	return toolkit.Server{
		"design_schema":      toolkit.NewTypedHandler(designSchema),
		"generate_migration": toolkit.NewTypedHandler(generateMigration),
	}
}

// Migration is the result of generate_migration.
type Migration struct {
	Name     string `json:"name"`
	Database string `json:"database"`
	// Up and Down are empty when the two schemas are equivalent.
	Up      string   `json:"up"`
	Down    string   `json:"down"`
	Written []string `json:"written,omitempty"`
	generate.Report
}

func generateMigration(ctx context.Context, env toolkit.Env, args spec.MigrationArguments[Design]) (*Migration, error) {
	d, err := validateMigration(&args)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", toolkit.ErrInvalidArguments, err)
	}
	m, err := d.buildMigration(ctx, args.From.Schema, args.Schema.Schema)
	if err != nil {
		return nil, err
	}
	title := cmp.Or(text.TruncateLine(args.Description, 200), "migration")
	words := strings.FieldsFunc(strings.ToLower(text.TruncateLine(title, 50)), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit)
	})
	m.Name = cmp.Or(strings.Join(words, "_"), "migration")
	if m.Up == "" {
		m.AddWarning("the schemas need no migration on %s", d.name)
		return m, nil
	}
	m.Up, m.Down = "-- Apply: "+title+"\n\n"+m.Up, "-- Undo: "+title+"\n\n"+m.Down
	if args.OutputDir != "" {
		pathPrefix := filepath.Join(args.OutputDir, time.Now().UTC().Format("20060102150405_")+m.Name)
		for _, file := range [][2]string{{".up.sql", m.Up}, {".down.sql", m.Down}} {
			name, err := env.WriteNewFile(pathPrefix+file[0], file[1])
			if err != nil {
				return nil, err
			}
			m.Written = append(m.Written, name)
		}
	}
	return m, nil
}

func validateMigration(args *spec.MigrationArguments[Design]) (*dialect, error) {
	d, err := findDialect(cmp.Or(args.Options.Database, args.Schema.Database, args.From.Database))
	if err != nil {
		return nil, err
	}
	if len(args.Schema.Tables)+len(args.From.Tables) == 0 {
		return nil, errors.New("schema has no tables")
	}
	if err := args.From.validate(d); err != nil {
		return nil, fmt.Errorf("from: %w", err)
	}
	if err := args.Schema.validate(d); err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	return d, nil
}

// buildMigration builds the migration between two validated schemas. Down is planned separately, because
// not every statement of Up is reversible.
func (d *dialect) buildMigration(ctx context.Context, from, to Schema) (m *Migration, err error) {
	m = &Migration{Database: d.name}
	if err = checkUnsafeChanges(from, to, &m.Report); err != nil {
		return nil, err
	}
	if m.Up, err = d.generateScript(ctx, from, to); err != nil {
		return nil, err
	}
	if m.Down, err = d.generateScript(ctx, to, from); err != nil {
		return nil, err
	}
	m.AddPassedChecks("names, types and defaults are valid", "keys and references resolve")
	if d.name == sqliteName && max(len(from.Tables), len(to.Tables)) > maxDryRunTables {
		m.AddWarning("the SQLite dry run was skipped, because the schema has over %d tables", maxDryRunTables)
	} else if d.name == sqliteName {
		start, err := d.generateScript(ctx, Schema{}, from)
		if err != nil {
			return nil, err
		}
		if err := dryRunScripts(ctx, start, m.Up, m.Down); err != nil {
			return nil, err
		}
		m.AddPassedChecks("applies and rolls back on an empty SQLite database")
	}
	return m, nil
}
