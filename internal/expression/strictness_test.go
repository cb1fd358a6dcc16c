package expression

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func TestMisspeltNameIsAnError(t *testing.T) {
	resolve := func(reference run.Reference) (any, error) {
		if reference.IsStatus {
			return "completed", nil
		}
		return []any{map[string]any{"severity": "high", "location": map[string]any{"file": "a.go"}}}, nil
	}
	for source, expectedError := range map[run.Expression]string{
		`any(steps.a.data, .severty == "high")`:            `unknown field "severty"; choose from: location, severity`,
		`any(steps.a.data, .location.path == "a.go")`:      `unknown field "path"`,
		`first(steps.a.data)["level"] == "high"`:           `unknown field "level"`,
		`steps.a.status == "success"`:                      `steps.a.status is never "success"`,
		`"failed" != steps.a.status`:                       `steps.a.status is never "failed"`,
		`steps.a.status == "completed"`:                    "",
		`any(steps.a.data, .location.file == "a.go")`:      "",
		`any(steps.a.data, #?.blocking ?? true)`:           "",
		`any(steps.a.data, .location?.line == null)`:       "",
		`find(steps.a.data, false)?.location.file == null`: "",
	} {
		t.Run(string(source), func(t *testing.T) {
			value, err := Evaluate(t.Context(), source, resolve)
			if expectedError != "" {
				assert.ErrorContains(t, err, expectedError)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, true, value)
		})
	}
}
