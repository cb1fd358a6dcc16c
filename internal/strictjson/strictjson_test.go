package strictjson

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDecode(t *testing.T) {
	type target struct{ Nested struct{ Count int } }
	for name, test := range map[string]struct {
		input    string
		expected error
	}{
		"trailing whitespace":  {`{"nested":{"count":1}}` + "\r\n", nil},
		"unknown nested field": {`{"nested":{"count":1,"size":2}}`, UnknownFieldError{`"size"`}},
		"second value":         {`{"nested":{"count":1}} {}`, ErrTrailingData},
		"extra closing brace":  {`{"nested":{"count":1}}}`, ErrTrailingData},
	} {
		t.Run(name, func(t *testing.T) {
			var decoded target
			assert.Equal(t, test.expected, Decode([]byte(test.input), &decoded))
			assert.Equal(t, 1, decoded.Nested.Count)
		})
	}
	t.Run("type mismatch", func(t *testing.T) {
		var mismatch *json.UnmarshalTypeError
		assert.ErrorAs(t, Decode([]byte(`{"nested":1}`), new(target)), &mismatch)
	})
}
