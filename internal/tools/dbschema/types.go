package dbschema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/conclave/conclave/internal/text"
)

const supportedTypes = "smallint, integer, bigint, decimal(p,s), float, boolean, varchar(n), char(n), text, uuid, date, time, timestamp, timestamptz, json, binary"

// columnType is one of supportedTypes. size is a length or a precision.
type columnType struct {
	kind        string
	size, scale int
	serial      bool
}

var (
	typePattern   = text.NewLazyRegexp(`^([a-z0-9 ]+?) ?(?:\( ?(\d{1,6}) ?(?:, ?(\d{1,2}) ?)?\))?$`)
	numberPattern = text.NewLazyRegexp(`^-?(\d+)(\.\d+)?$`)
	typeAliases   = sync.OnceValue(func() map[string]string {
		return map[string]string{
			"int": "integer", "int2": "smallint", "int4": "integer", "int8": "bigint", "tinyint": "smallint",
			"serial": "integer", "bigserial": "bigint",
			"numeric": "decimal", "real": "float", "double": "float", "double precision": "float", "bool": "boolean",
			"string": "varchar", "character varying": "varchar", "datetime": "timestamp",
			"timestamp with time zone": "timestamptz",
			"jsonb":                    "json", "blob": "binary", "bytea": "binary",
		}
	})
)

func parseType(typeName string) (columnType, error) {
	match := typePattern().FindStringSubmatch(strings.ToLower(text.CollapseWhitespace(typeName)))
	if match == nil {
		match = make([]string, 4)
	}
	t := columnType{kind: cmp.Or(typeAliases()[match[1]], match[1]), serial: strings.HasSuffix(match[1], "serial")}
	t.size, _ = strconv.Atoi(match[2])
	t.scale, _ = strconv.Atoi(match[3])
	valid := match[2] == "" && slices.Contains(strings.Split(supportedTypes, ", "), t.kind)
	switch t.kind {
	case "varchar":
		t.size = cmp.Or(t.size, 255)
		valid = t.size <= 16000 && match[3] == ""
	case "char":
		t.size = cmp.Or(t.size, 1)
		valid = t.size <= 255 && match[3] == ""
	case "decimal":
		if match[2] == "" {
			t.size, t.scale = 19, 4
		}
		valid = t.size >= max(1, t.scale) && t.size <= 65 && t.scale <= 30
	}
	if !valid {
		return t, fmt.Errorf("the type %q is not one of %s", typeName, supportedTypes)
	}
	return t, nil
}

func (t columnType) isInteger() bool { return t.integerBits() > 0 }

func (t columnType) integerBits() int {
	return map[string]int{"smallint": 16, "integer": 32, "bigint": 64}[t.kind]
}

// defaultValue is a column default that has been validated against the column type.
type defaultValue struct {
	kind defaultKind
	text string
}

type defaultKind int

const (
	noDefault defaultKind = iota
	unquotedDefault
	quotedDefault
	nowDefault
	randomDefault
)

func parseDefault(raw json.RawMessage, t columnType) (defaultValue, error) {
	value := string(raw)
	if value == "" || value == "null" {
		return defaultValue{}, nil
	}
	if raw[0] == '"' {
		if err := json.Unmarshal(raw, &value); err != nil {
			return defaultValue{}, err
		}
	}
	word := strings.TrimSuffix(strings.ToLower(value), "()")
	kind, valid := quotedDefault, false
	switch t.kind {
	case "smallint", "integer", "bigint":
		number, err := strconv.ParseInt(value, 10, t.integerBits())
		kind, value, valid = unquotedDefault, strconv.FormatInt(number, 10), err == nil
	case "decimal", "float":
		match := numberPattern().FindStringSubmatch(value)
		kind, valid = unquotedDefault, match != nil &&
			(t.kind == "float" || len(strings.TrimLeft(match[1], "0")) <= t.size-t.scale)
	case "boolean":
		boolValue, err := strconv.ParseBool(value)
		kind, value, valid = unquotedDefault, strconv.FormatBool(boolValue), err == nil
	case "date", "time", "timestamp", "timestamptz":
		if word == "now" || word == "current_timestamp" || word == "current_"+t.kind {
			return defaultValue{kind: nowDefault}, nil
		}
		layout := cmp.Or(map[string]string{"date": time.DateOnly, "time": time.TimeOnly}[t.kind], time.DateTime)
		if _, err := time.Parse(layout, value); err != nil {
			return defaultValue{}, fmt.Errorf("the default %s should be \"now\" or look like %q", raw, layout)
		}
		valid = true
	case "uuid":
		if slices.Contains([]string{"random", "uuid", "gen_random_uuid", "uuid_generate_v4"}, word) {
			return defaultValue{kind: randomDefault}, nil
		}
		id, err := uuid.Parse(value)
		value, valid = id.String(), err == nil
	case "json":
		valid = json.Valid([]byte(value))
	case "binary":
		return defaultValue{}, errors.New("a binary column cannot have a default")
	default:
		valid = !strings.Contains(value, "\x00") && (t.size == 0 || utf8.RuneCountInString(value) <= t.size)
	}
	if !valid {
		return defaultValue{}, fmt.Errorf("the default %s is not valid for type %s; expected a literal value, not SQL",
			raw, t.kind)
	}
	return defaultValue{kind, value}, nil
}

// columnDefinition is the parsed type, default and auto-increment setting of a column.
type columnDefinition struct {
	columnType
	defaultValue defaultValue
}

func (c *Column) parseDefinition() (columnDefinition, error) {
	t, err := parseType(c.Type)
	if err != nil {
		return columnDefinition{}, err
	}
	t.serial = t.serial || c.AutoIncrement
	value, err := parseDefault(c.Default, t)
	return columnDefinition{t, value}, err
}
