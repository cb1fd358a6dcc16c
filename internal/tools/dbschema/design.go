package dbschema

import (
	"context"
	"errors"
	"fmt"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

const designPrompt = `Design a normalised %s schema for the requirements below, and nothing beyond them.

- Use snake_case names, with plural table names. Give every table a primary key.
- A column's type is one of: %s.
- A default is a plain value, not SQL: 0, true, pending. Use "now" for the current time, "random" for a new uuid, and "" for no default.
- autoIncrement is only for an integer column that is the whole primary key.
- A relationship goes from the column that holds the foreign key to a primary key or unique column of the same type. Model many-to-many with a join table.
- Unique columns and foreign keys are indexed for you. List only the further indexes that the described queries need.

Requirements:
%s`

const (
	namesSchema     = `{"type":"array","items":{"type":"string"}}`
	columnRefSchema = `{"type":"object","additionalProperties":false,"required":["table","column"],"properties":{"table":{"type":"string"},"column":{"type":"string"}}}`
	replySchema     = `{"type":"object","additionalProperties":false,"required":["tables","relationships"],"properties":{
	"tables":{"type":"array","items":{"type":"object","additionalProperties":false,"required":["name","description","columns","primaryKey","indexes"],"properties":{
		"name":{"type":"string"},"description":{"type":"string"},
		"columns":{"type":"array","items":{"type":"object","additionalProperties":false,"required":["name","type","nullable","unique","autoIncrement","default"],"properties":{
			"name":{"type":"string"},"type":{"type":"string"},"nullable":{"type":"boolean"},"unique":{"type":"boolean"},"autoIncrement":{"type":"boolean"},"default":{"type":"string"}}}},
		"primaryKey":` + namesSchema + `,
		"indexes":{"type":"array","items":{"type":"object","additionalProperties":false,"required":["columns","unique"],"properties":{"columns":` + namesSchema + `,"unique":{"type":"boolean"}}}}}}},
	"relationships":{"type":"array","items":{"type":"object","additionalProperties":false,"required":["from","to","onDelete"],"properties":{
		"from":` + columnRefSchema + `,"to":` + columnRefSchema + `,"onDelete":{"type":"string","enum":["restrict","cascade","set null"]}}}}}}`
)

// Design is the result of design_schema. generate_migration accepts it unchanged.
type Design struct {
	Schema
	generate.Report
}

func designSchema(ctx context.Context, env toolkit.Env, args spec.DesignSchemaArguments) (*Design, error) {
	d, err := findDialect(args.Options.Database)
	if err = errors.Join(err, generate.CheckSize("requirements", args.Requirements)); err != nil {
		return nil, fmt.Errorf("%w: %w", toolkit.ErrInvalidArguments, err)
	}
	var design Design
	request := generate.ModelRequest{Prompt: fmt.Sprintf(designPrompt, d.name, supportedTypes,
		text.FormatCodeBlock("", args.Requirements)), Schema: replySchema}
	_, err = generate.CallModel(ctx, env.Model, &design.Report, request, func(s *Schema) error {
		if len(s.Tables) == 0 {
			return errors.New("the schema has no tables")
		}
		for _, t := range s.Tables {
			for i, c := range t.Columns {
				if string(c.Default) == `""` {
					t.Columns[i].Default = nil
				}
			}
		}
		if err := s.validate(d); err != nil {
			return err
		}
		migration, err := d.buildMigration(ctx, Schema{}, *s)
		if err != nil {
			return err
		}
		design.Schema, design.Checks = *s, migration.Checks
		return nil
	})
	design.Database = d.name
	return &design, err
}
