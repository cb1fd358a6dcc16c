package dbschema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const (
	// maxNameBytes is the length at which PostgreSQL silently truncates identifiers.
	maxNameBytes = 63
	maxTables    = 500
	maxColumns   = 1000
	// maxMySQLKeyLength is the maximum length of an InnoDB key, in utf8mb4 characters.
	maxMySQLKeyLength = 768
)

// schemaValidator collects all validation errors, so that the model can fix them in one retry.
type schemaValidator struct {
	dialect          *dialect
	validationErrors []error
}

func (c *schemaValidator) addError(format string, args ...any) {
	c.validationErrors = append(c.validationErrors, fmt.Errorf(format, args...))
}

// validate adds the implicit definitions and verifies that all keys and references resolve.
func (s *Schema) validate(d *dialect) error {
	if len(s.Tables) > maxTables {
		return fmt.Errorf("the schema has %d tables, and the limit is %d", len(s.Tables), maxTables)
	}
	for _, t := range s.Tables {
		if len(t.Columns) > maxColumns {
			return fmt.Errorf("table %q has %d columns, and the limit is %d", t.Name, len(t.Columns), maxColumns)
		}
	}
	s.addImplicitDefinitions()
	c := schemaValidator{dialect: d}
	// Tables, indexes and constraints share one namespace in some databases.
	names := map[string]bool{}
	for i := range s.Tables {
		c.validateTable(&s.Tables[i], names)
	}
	tables := s.indexTablesByName()
	for _, r := range s.Relationships {
		c.validateName("relationship", r.Name, names)
		c.validateRelationship(r, tables)
	}
	return errors.Join(c.validationErrors...)
}

// validateName rejects the quote characters of every dialect, because Atlas does not escape them in identifiers.
func (c *schemaValidator) validateName(subject, name string, usedNames map[string]bool) {
	unsafe := strings.ContainsFunc(name, func(r rune) bool {
		return r > 0xFFFF || !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) &&
			!strings.ContainsRune("_- ", r)
	})
	switch key := strings.ToLower(name); {
	case name == "" || unsafe || len(name) > maxNameBytes || name != strings.TrimSpace(name):
		c.addError("%s %q: a name has 1 to %d bytes of letters, digits, underscores, hyphens and inner spaces", subject,
			name, maxNameBytes)
	case usedNames[key]:
		c.addError("%s %q: the name is used twice", subject, name)
	default:
		usedNames[key] = true
	}
}

func (c *schemaValidator) validateTable(t *Table, names map[string]bool) {
	c.validateName("table", t.Name, names)
	columns := map[string]bool{}
	for _, column := range t.Columns {
		c.validateName(fmt.Sprintf("table %q, column", t.Name), column.Name, columns)
		def, err := column.parseDefinition()
		switch columnRef := (ColumnRef{t.Name, column.Name}); {
		case err != nil:
			c.addError("%s: %w", columnRef, err)
		case column.Nullable && slices.Contains(t.PrimaryKey, column.Name):
			c.addError("%s is in the primary key, so it cannot be nullable", columnRef)
		case def.serial && (!def.isInteger() || def.defaultValue.kind != noDefault ||
			!slices.Equal(t.PrimaryKey, Names{column.Name})):
			c.addError("%s: autoIncrement needs an integer column with no default that is the whole primary key",
				columnRef)
		}
	}
	c.validateKey(t, "the primary key", t.PrimaryKey)
	for _, index := range t.Indexes {
		c.validateName("index", index.Name, names)
		c.validateKey(t, fmt.Sprintf("index %q", index.Name), index.Columns)
	}
}

func (c *schemaValidator) validateKey(t *Table, subject string, columns Names) {
	if len(columns) == 0 {
		c.addError("table %q: %s names no column", t.Name, subject)
	}
	width := 0
	for i, name := range columns {
		column := t.findColumn(name)
		if column == nil || slices.Index(columns, name) != i {
			c.addError("table %q: %s names the column %q, which is missing or repeated", t.Name, subject, name)
			continue
		}
		def, _ := column.parseDefinition()
		width += def.size
		if slices.Contains([]string{"text", "json", "binary"}, def.kind) {
			width += maxMySQLKeyLength + 1
		}
	}
	if c.dialect.name == mysqlName && width > maxMySQLKeyLength {
		c.addError("table %q: %s is too wide for MySQL; use varchar columns of at most %d characters in all", t.Name,
			subject, maxMySQLKeyLength)
	}
}

func (c *schemaValidator) validateRelationship(r Relationship, tables map[string]*Table) {
	var endpointColumns [2]*Column
	for i, end := range []ColumnRef{r.From, r.To} {
		if t := tables[end.Table]; t != nil {
			endpointColumns[i] = t.findColumn(end.Column)
		}
		if endpointColumns[i] == nil {
			c.addError("relationship %s to %s: there is no column %s", r.From, r.To, end)
			return
		}
	}
	from, _ := endpointColumns[0].parseDefinition()
	to, _ := endpointColumns[1].parseDefinition()
	switch {
	case !tables[r.To.Table].isUnique(r.To.Column):
		c.addError("relationship %s to %s: the target must be the primary key or unique", r.From, r.To)
	case from.kind != to.kind || from.kind == "decimal" && (from.size != to.size || from.scale != to.scale):
		c.addError("relationship %s to %s: the types %s and %s differ", r.From, r.To, endpointColumns[0].Type,
			endpointColumns[1].Type)
	case !slices.Contains([]string{"", "CASCADE", "RESTRICT", "SET NULL", "NO ACTION"}, r.OnDelete):
		c.addError("relationship %s to %s: onDelete %q is not one of cascade, restrict, set null, no action", r.From,
			r.To, r.OnDelete)
	case r.OnDelete == "SET NULL" && !endpointColumns[0].Nullable:
		c.addError("relationship %s to %s: set null needs a nullable column", r.From, r.To)
	}
}
