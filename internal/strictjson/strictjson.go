// Package strictjson decodes JSON that a user or a model wrote, in which a misspelt key must not be ignored.
package strictjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// ErrTrailingData reports input that continues after its first value.
var ErrTrailingData = errors.New("unexpected data after the JSON object")

// UnknownFieldError reports an object key that the target type lacks.
type UnknownFieldError struct {
	// QuotedName is the key in double quotes.
	QuotedName string
}

func (e UnknownFieldError) Error() string { return "unknown field " + e.QuotedName }

// Decode is json.Unmarshal, but returns an UnknownFieldError for a key that target lacks.
func Decode(data []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(target)
	if err == nil && len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return ErrTrailingData
	}
	// encoding/json has no type for this error.
	if name, isUnknown := strings.CutPrefix(fmt.Sprint(err), "json: unknown field "); isUnknown {
		return UnknownFieldError{name}
	}
	return err
}
