package dbschema_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/dbschema"
	gt "github.com/conclave/conclave/internal/tools/generate/generatetest"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// database is an empty test database. Every dialect runs the same suite.
type database struct {
	*sql.DB
	kind string
	// catalogQueries holds queries that list the database structure in a deterministic order.
	catalogQueries []string
}

func TestSQLite(t *testing.T) {
	db, err := sql.Open("sqlite",
		filepath.Join(t.TempDir(), "test.db")+"?_pragma=foreign_keys(1)&_pragma=synchronous(0)")
	require.NoError(t, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	tables := `select m.name, %s from sqlite_master m, %s(m.name) p where m.type = 'table' and m.name not like 'sqlite%%' order by 1, 2`
	d := database{db, "sqlite", []string{
		fmt.Sprintf(tables, `p.name, rtrim(p.type, '(0123456789,)'), p."notnull", p.dflt_value, p.pk`,
			"pragma_table_info"),
		fmt.Sprintf(tables, `p.name, p."unique"`, "pragma_index_list"),
		fmt.Sprintf(tables, `p."from", p."table", p."to", p.on_delete`, "pragma_foreign_key_list"),
	}}
	d.runSuite(t)

	t.Run("table rebuild fails inside a transaction", func(t *testing.T) {
		d.execScripts(t, d.buildMigration(t, nil, json.RawMessage(shopSchema)).Up, sampleRows, "begin")
		_, err := d.Exec(d.buildMigration(t, json.RawMessage(shopSchema), json.RawMessage(getChangedShopSchema())).Up)
		assert.ErrorContains(t, err, "within a transaction")
		assert.Equal(t, []string{"1"}, d.queryRows(t, "select count(*) from orders"))
	})
}

const shopSchema = `{"tables":[
	{"name":"orders","primaryKey":["id"],"indexes":[{"columns":["placed","total"]}],"columns":[
		{"name":"id","type":"bigserial"},{"name":"user_id","type":"integer"},{"name":"total","type":"DECIMAL(10, 2)","default":0.5},
		{"name":"placed","type":"timestamptz","default":"now()"},{"name":"token","type":"uuid","default":"random"},
		{"name":"day","type":"date","default":"now"},{"name":"at","type":"time","default":"now"},{"name":"since","type":"timestamp","default":"2020-01-02 03:04:05"},
		{"name":"extra","type":"json","default":{"a":1}},{"name":"scan","type":"binary","nullable":true},{"name":"weight","type":"float","default":"-1.5"}]},
	{"name":"users","primaryKey":"id","columns":[
		{"name":"id","type":"integer","autoIncrement":true},{"name":"email","type":"varchar(100)","unique":true},
		{"name":"active","type":"boolean","default":true},{"name":"boss_id","type":"integer","nullable":true},{"name":"last_order","type":"bigint","nullable":true}]},
	{"name":"select","primaryKey":["from","año fiscal"],"columns":[{"name":"from","type":"char(2)"},{"name":"año fiscal","type":"smallint"}]}],
"relationships":[
	{"from":{"table":"orders","column":"user_id"},"to":{"table":"users","column":"id"},"onDelete":"cascade"},
	{"from":{"table":"users","column":"boss_id"},"to":{"table":"users","column":"id"},"onDelete":"SET_NULL"},
	{"from":{"table":"users","column":"last_order"},"to":{"table":"orders","column":"id"}}]}`

const sampleRows = "insert into users (email) values ('a@example.com'); insert into orders (user_id) values (1)"

func getChangedShopSchema() string {
	return strings.NewReplacer(
		`varchar(100)`, `varchar(200)`,
		`"default":true}`, `"default":false},{"name":"plan","type":"varchar(10)","default":"free"}`,
		`"name":"select"`, `"name":"group"`,
		`"cascade"`, `"restrict"`,
		`["placed","total"]`, `["user_id","total"]`,
	).Replace(shopSchema)
}

func (d database) runSuite(t *testing.T) {
	t.Run("create, change, and roll both back", func(t *testing.T) {
		create, change := d.buildMigration(t, nil, json.RawMessage(shopSchema)),
			d.buildMigration(t, json.RawMessage(shopSchema), json.RawMessage(getChangedShopSchema()))
		d.execScripts(t, create.Up, sampleRows)
		created := d.dumpStructure(t)
		for _, invalidStatement := range []string{"insert into orders (user_id) values (99)",
			"insert into users (email) values ('a@example.com')"} {
			_, err := d.Exec(invalidStatement)
			assert.Error(t, err, invalidStatement)
		}
		d.execScripts(t, change.Up)
		assert.Equal(
			t,
			[]string{"free|36"},
			d.queryRows(t, "select plan, length(cast(token as char(36))) from users join orders on user_id = users.id"),
		)
		d.execScripts(t, change.Down)
		assert.Equal(t, created, d.dumpStructure(t))
		assert.Equal(t, []string{"1"}, d.queryRows(t, "select count(*) from orders"))
		d.execScripts(t, create.Down)
		assert.Empty(t, d.dumpStructure(t))
	})

	t.Run("default values are escaped", func(t *testing.T) {
		for _, value := range []string{"", "it's", "'quoted'", `"double"`, `\`, `a\'); drop table notes; --`,
			"'); drop table notes; --", "0x41", "(select 1)", "now()", "é\n日本😀 ", "a::text", "?"} {
			m := d.buildMigration(t, nil,
				gt.Args{"tables": []gt.Args{{"name": "notes", "primaryKey": "id", "columns": []gt.Args{
					{"name": "id", "type": "integer"}, {"name": "a", "type": "varchar(50)", "default": value},
					{"name": "b", "type": "text", "default": value},
				}}}})
			d.execScripts(t, m.Up, "insert into notes (id) values (1)")
			assert.Equal(t, []string{value + "|" + value}, d.queryRows(t, "select a, b from notes"))
			d.execScripts(t, m.Down)
		}
	})

	t.Run("migration between random schemas matches direct creation", func(t *testing.T) {
		random := rand.New(rand.NewPCG(6, 6))
		for range 25 {
			from, to := generateRandomSchema(random, 4), generateRandomSchema(random, 4)
			createTarget, createSource, change := d.buildMigration(t, nil, to), d.buildMigration(t, nil, from),
				d.buildMigration(t, from, to)
			d.execScripts(t, createTarget.Up)
			expected := d.dumpStructure(t)
			d.execScripts(t, createTarget.Down, createSource.Up)
			before := d.dumpStructure(t)
			d.execScripts(t, change.Up)
			require.Equal(t, expected, d.dumpStructure(t), change.Up)
			d.execScripts(t, change.Down)
			require.Equal(t, before, d.dumpStructure(t), change.Down)
			d.execScripts(t, createSource.Down)
		}
	})
}

func generateRandomSchema(random *rand.Rand, size int) (s dbschema.Schema) {
	key := []string{"integer", "bigint"}[random.IntN(2)]
	for i := range size {
		if i == 0 || random.IntN(4) > 0 {
			s.Tables = append(s.Tables, dbschema.Table{Name: fmt.Sprint("t", i), PrimaryKey: []string{"id"},
				Columns: []dbschema.Column{{Name: "id", Type: key}}})
		}
	}
	for i := range s.Tables {
		table := &s.Tables[i]
		for _, name := range []string{"a", "b", "c"} {
			column := dbschema.Column{Name: name, Type: key, Nullable: random.IntN(2) == 0, Unique: random.IntN(4) == 0}
			switch random.IntN(4) {
			case 0:
				continue
			case 1:
				column.Default = json.RawMessage(fmt.Sprint(random.IntN(3)))
			default:
				s.Relationships = append(s.Relationships, dbschema.Relationship{
					From:     dbschema.ColumnRef{Table: table.Name, Column: name},
					To:       dbschema.ColumnRef{Table: s.Tables[random.IntN(len(s.Tables))].Name, Column: "id"},
					OnDelete: []string{"", "cascade"}[random.IntN(2)],
				})
			}
			table.Columns = append(table.Columns, column)
		}
	}
	return s
}

func (d database) buildMigration(t *testing.T, from, to any) dbschema.Migration {
	t.Helper()
	m, err := callGenerateMigration(t, toolkit.Env{}, gt.Args{"from": from, "schema": to,
		"options": gt.Args{"database": d.kind}, "description": "test\ndrop table users;"})
	require.NoError(t, err)
	return m
}

func (d database) execScripts(t *testing.T, scripts ...string) {
	t.Helper()
	for _, script := range scripts {
		if script != "" {
			_, err := d.Exec(script)
			require.NoError(t, err, script)
		}
	}
}

func (d database) dumpStructure(t *testing.T) (lines []string) {
	for _, query := range d.catalogQueries {
		lines = append(lines, d.queryRows(t, query)...)
	}
	return lines
}

func (d database) queryRows(t *testing.T, query string) (lines []string) {
	t.Helper()
	rows, err := d.Query(query)
	require.NoError(t, err, query)
	defer rows.Close()
	columns, err := rows.Columns()
	require.NoError(t, err)
	for rows.Next() {
		targets, cells := make([]any, len(columns)), make([]string, len(columns))
		for i := range targets {
			targets[i] = new(sql.NullString)
		}
		require.NoError(t, rows.Scan(targets...))
		for i, target := range targets {
			cells[i] = target.(*sql.NullString).String
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	require.NoError(t, rows.Err())
	return lines
}
