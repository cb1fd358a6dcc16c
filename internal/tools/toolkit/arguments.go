package toolkit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/conclave/conclave/internal/strictjson"
	"github.com/conclave/conclave/internal/tools/spec"
)

// ErrInvalidArguments marks a call that was rejected before the tool had any effect.
var ErrInvalidArguments = errors.New("invalid arguments")

// NewTypedHandler adapts a function with a struct of arguments to a Handler. It rejects unknown arguments, wrong
// types, and a top-level field tagged `required:"true"` that is missing, null or "".
func NewTypedHandler[Args, Result any](tool func(context.Context, Env, Args) (Result, error)) Handler {
	return func(ctx context.Context, env Env, arguments json.RawMessage) (any, error) {
		var args Args
		if err := decodeArguments(arguments, &args); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrInvalidArguments, err)
		}
		result, err := tool(ctx, env, args)
		if err != nil {
			return nil, err
		}
		return result, nil
	}
}

func decodeArguments(arguments json.RawMessage, target any) error {
	value := reflect.ValueOf(target).Elem()
	if len(bytes.TrimSpace(arguments)) > 0 {
		if err := strictjson.Decode(arguments, target); err != nil {
			return describeDecodeError(err, value.Type())
		}
	}
	for name, field := range spec.IterateArguments(value.Type()) {
		if field.Tag.Get("required") == "true" && value.FieldByIndex(field.Index).IsZero() {
			return fmt.Errorf("%s is required", name)
		}
	}
	return nil
}

// describeDecodeError rewrites a decoding error in terms of JSON types and argument names instead of Go types.
func describeDecodeError(err error, args reflect.Type) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return fmt.Errorf("expected a JSON object, got %s", mismatch.Value)
		}
		return fmt.Errorf("%s: expected %s, got %s", mismatch.Field, describeJSONType(mismatch.Type), mismatch.Value)
	}
	if unknown, ok := errors.AsType[strictjson.UnknownFieldError](err); ok {
		return fmt.Errorf("unknown argument %s; the tool takes %s", unknown.QuotedName, formatArgumentNames(args))
	}
	return fmt.Errorf("not valid JSON: %w", err)
}

// formatArgumentNames lists a struct's arguments, as in "filePath, config{severity}".
func formatArgumentNames(args reflect.Type) string {
	var names []string
	for name, field := range spec.IterateArguments(args) {
		if field.Type.Kind() == reflect.Struct {
			name += "{" + formatArgumentNames(field.Type) + "}"
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

func describeJSONType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "a boolean"
	case reflect.Slice, reflect.Array:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Float32, reflect.Float64:
		return "a number"
	}
	return "an integer"
}
