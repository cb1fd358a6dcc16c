package dbschema_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/dbschema"
	gt "github.com/conclave/conclave/internal/tools/generate/generatetest"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

func callGenerateMigration(t testing.TB, env toolkit.Env, args gt.Args) (dbschema.Migration, error) {
	return gt.CallTool[dbschema.Migration](t, dbschema.Server(), "generate_migration", env, args)
}

func callDesignSchema(t testing.TB, model toolkit.Model) (json.RawMessage, error) {
	return gt.CallTool[json.RawMessage](t, dbschema.Server(), "design_schema", toolkit.Env{Model: model},
		gt.Args{"requirements": "Users place orders.", "options": gt.Args{"database": "MySQL"}})
}

func TestMigrationAcceptsDesignResult(t *testing.T) {
	model := gt.NewModel(strings.Replace(shopSchema, `"to":{"table":"users"`, `"to":{"table":"customers"`, 1),
		shopSchema)
	designed, err := callDesignSchema(t, model)
	require.NoError(t, err)
	assert.Contains(t, model.Prompts[1], "there is no column customers.id")

	env := gt.NewProject(t, nil)
	m, err := callGenerateMigration(t, env,
		gt.Args{"schema": designed, "description": "../First shop", "outputDir": "migrations"})
	require.NoError(t, err)
	assert.Equal(t, "mysql", m.Database)
	assert.Contains(t, m.Up, "AUTO_INCREMENT")
	assert.Regexp(t, `^migrations/\d{14}_first_shop\.up\.sql$`, m.Written[0])
	assert.Equal(t, map[string]string{m.Written[0]: m.Up, m.Written[1]: m.Down}, gt.ReadFiles(t, env))

	m, err = callGenerateMigration(t, env, gt.Args{"schema": designed, "from": json.RawMessage(shopSchema)})
	require.NoError(t, err)
	assert.Empty(t, m.Up)
}

func TestInvalidSchemas(t *testing.T) {
	for expected, change := range map[string][2]string{
		"a name has":               {`"name":"select"`, "\"name\":\"a` (x int); --\""},
		"used twice":               {`"name":"select"`, `"name":"USERS"`},
		"is not one of smallint":   {`"type":"float"`, `"type":"int); drop table users"`},
		"a literal value, not SQL": {`"default":0.5`, `"default":"0); drop table users"`},
		`should be "now"`:          {`"now()"`, `"pg_sleep(9)"`},
		"missing or repeated":      {`["placed","total"]`, `["placed","sum"]`},
		"names no column":          {`"primaryKey":"id",`, ``},
		"primary key or unique": {`"to":{"table":"orders","column":"id"}`,
			`"to":{"table":"orders","column":"user_id"}`},
		"differ":                   {`"user_id","type":"integer"`, `"user_id","type":"uuid"`},
		"needs a nullable column":  {`"cascade"`, `"set null"`},
		"onDelete":                 {`"cascade"`, `"cascade; drop table users"`},
		"too wide for MySQL":       {`varchar(100)`, `text`},
		"autoIncrement needs":      {`"type":"smallint"`, `"type":"serial"`},
		"so it cannot be nullable": {`"type":"char(2)"`, `"type":"char(2)","nullable":true`},
	} {
		invalidSchema := strings.Replace(shopSchema, change[0], change[1], 1)
		model := gt.NewModel(invalidSchema)
		_, err := callDesignSchema(t, model)
		assert.ErrorContains(t, err, expected)
		assert.Len(t, model.Prompts, 3)
		_, err = callGenerateMigration(t, toolkit.Env{},
			gt.Args{"schema": json.RawMessage(invalidSchema), "options": gt.Args{"database": "mysql"}})
		assert.ErrorIs(t, err, toolkit.ErrInvalidArguments)
		assert.ErrorContains(t, err, expected)
	}
}

func TestDesignWithoutModel(t *testing.T) {
	_, err := callDesignSchema(t, nil)
	assert.ErrorContains(t, err, "API_KEY")
}

func TestDataLossWarnings(t *testing.T) {
	m, err := callGenerateMigration(t, toolkit.Env{},
		gt.Args{"from": json.RawMessage(getChangedShopSchema()), "schema": json.RawMessage(shopSchema)})
	require.NoError(t, err)
	for _, expected := range []string{"drops the table group", "drops the column users.plan",
		"users.email changes from varchar(200)"} {
		assert.Contains(t, strings.Join(m.Warnings, "\n"), expected)
	}
}

func BenchmarkTools(b *testing.B) {
	for _, size := range []int{5, 50, 500} {
		random := rand.New(rand.NewPCG(1, 1))
		from, to := generateRandomSchema(random, size), generateRandomSchema(random, size)
		b.Run(fmt.Sprint("design_schema/", size), func(b *testing.B) {
			for b.Loop() {
				_, err := callDesignSchema(b, gt.NewModel(to))
				require.NoError(b, err)
			}
		})
		for _, database := range []string{"postgres", "sqlite"} {
			b.Run(fmt.Sprint("generate_migration/", database, "/", size), func(b *testing.B) {
				for b.Loop() {
					_, err := callGenerateMigration(b, toolkit.Env{},
						gt.Args{"from": from, "schema": to, "options": gt.Args{"database": database}})
					require.NoError(b, err)
				}
			})
		}
	}
}
