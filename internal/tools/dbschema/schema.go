package dbschema

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Schema is a dialect-independent description of a relational database.
type Schema struct {
	Database      string         `json:"database,omitempty"`
	Tables        []Table        `json:"tables"`
	Relationships []Relationship `json:"relationships"`
}

// Table is a table definition.
type Table struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Columns     []Column `json:"columns"`
	PrimaryKey  Names    `json:"primaryKey"`
	Indexes     []Index  `json:"indexes"`
}

// Column is a column definition. It is NOT NULL unless Nullable is set.
type Column struct {
	Name          string `json:"name"`
	Type          string `json:"type"`
	Nullable      bool   `json:"nullable"`
	Unique        bool   `json:"unique,omitempty"`
	AutoIncrement bool   `json:"autoIncrement,omitempty"`
	// Default is a JSON string, number or boolean. It is a value, never SQL.
	Default json.RawMessage `json:"default,omitempty"`
}

// Index is an index on one table. Its name is optional.
type Index struct {
	Name    string `json:"name,omitempty"`
	Columns Names  `json:"columns"`
	Unique  bool   `json:"unique"`
}

// Relationship is a foreign key: From holds values that exist in To.
type Relationship struct {
	Name     string    `json:"name,omitempty"`
	From     ColumnRef `json:"from"`
	To       ColumnRef `json:"to"`
	OnDelete string    `json:"onDelete,omitempty"`
}

// ColumnRef names a column of a table.
type ColumnRef struct {
	Table  string `json:"table"`
	Column string `json:"column"`
}

func (c ColumnRef) String() string { return c.Table + "." + c.Column }

// Names is a list of columns, which may be written as a single name.
type Names []string

// UnmarshalJSON accepts "id" as well as ["id"].
func (n *Names) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*n = Names{""}
		return json.Unmarshal(data, &(*n)[0])
	}
	return json.Unmarshal(data, (*[]string)(n))
}

func (t *Table) findColumn(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return &t.Columns[i]
	}
	return nil
}

// listKeys lists the primary key, which has no name, and the indexes.
func (t *Table) listKeys() []Index {
	return append([]Index{{Columns: t.PrimaryKey, Unique: true}}, t.Indexes...)
}

func (t *Table) isUnique(column string) bool {
	return slices.ContainsFunc(t.listKeys(), func(key Index) bool {
		return key.Unique && slices.Equal(key.Columns, Names{column})
	})
}

// listKeysStartingWith returns the keys whose first column is column, which can serve a lookup by that column.
func (t *Table) listKeysStartingWith(column string) []Index {
	return slices.DeleteFunc(t.listKeys(), func(key Index) bool {
		return len(key.Columns) == 0 || key.Columns[0] != column
	})
}

func (s *Schema) indexTablesByName() map[string]*Table {
	tables := make(map[string]*Table, len(s.Tables))
	for i := range s.Tables {
		tables[s.Tables[i].Name] = &s.Tables[i]
	}
	return tables
}

// addImplicitDefinitions adds an index for each unique column and foreign key, and names unnamed indexes and
// relationships. MySQL would otherwise create implicit indexes, which a rollback does not drop.
func (s *Schema) addImplicitDefinitions() {
	tables := s.indexTablesByName()
	for _, t := range tables {
		t.Indexes = append([]Index{}, t.Indexes...)
		for _, c := range t.Columns {
			if c.Unique && !t.isUnique(c.Name) {
				t.Indexes = append(t.Indexes, Index{Columns: Names{c.Name}, Unique: true})
			}
		}
	}
	s.Relationships = append([]Relationship{}, s.Relationships...)
	for i := range s.Relationships {
		r := &s.Relationships[i]
		r.OnDelete = strings.ToUpper(strings.ReplaceAll(r.OnDelete, "_", " "))
		if r.Name == "" {
			r.Name = deriveName("fkey", r.From.Table, r.From.Column)
		}
		if t := tables[r.From.Table]; t != nil && t.findColumn(r.From.Column) != nil &&
			len(t.listKeysStartingWith(r.From.Column)) == 0 {
			t.Indexes = append(t.Indexes, Index{Columns: Names{r.From.Column}})
		}
	}
	for _, t := range tables {
		for i, index := range t.Indexes {
			switch {
			case index.Name != "":
			case index.Unique:
				t.Indexes[i].Name = deriveName("key", t.Name, index.Columns...)
			default:
				t.Indexes[i].Name = deriveName("idx", t.Name, index.Columns...)
			}
		}
	}
}

func deriveName(suffix, table string, columns ...string) string {
	name := table + "_" + strings.Join(columns, "_") + "_" + suffix
	if len(name) <= maxNameBytes {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s_%x", strings.ToValidUTF8(name[:maxNameBytes-9], ""), sum[:4])
}
