package toolkit_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/tools/tooltest"
)

func TestTypedHandlerArgumentErrors(t *testing.T) {
	type args struct {
		FilePath string `json:"filePath" required:"true"`
		Config   struct {
			Depth int `json:"depth"`
		} `json:"config"`
	}
	tool := toolkit.NewTypedHandler(func(_ context.Context, _ toolkit.Env, a args) (int, error) {
		return a.Config.Depth, nil
	})
	for arguments, expected := range map[string]string{
		``:                         "filePath is required",
		`null`:                     "filePath is required",
		`{"file":"a"}`:             `unknown argument "file"; the tool takes filePath, config{depth}`,
		`{"filePath":3}`:           "filePath: expected a string, got number",
		`{"config":{"depth":"x"}}`: "config.depth: expected an integer, got string",
		`[]`:                       "expected a JSON object, got array",
		`{"filePath":"a"} {}`:      "unexpected data after",
		`{"filePath":`:             "not valid JSON",
	} {
		_, err := tool(t.Context(), toolkit.Env{}, []byte(arguments))
		assert.ErrorIs(t, err, toolkit.ErrInvalidArguments)
		assert.ErrorContains(t, err, expected)
	}
	depth, err := tool(t.Context(), toolkit.Env{}, []byte(`{"filePath":"a","config":{"depth":2}}`))
	require.NoError(t, err)
	assert.Equal(t, 2, depth)
}

func TestMapParallel(t *testing.T) {
	quotients, err := toolkit.MapParallel(t.Context(), []int{1, 2, 3}, func(n int) (int, error) { return 6 / n, nil })
	require.NoError(t, err)
	assert.Equal(t, []int{6, 3, 2}, quotients)

	_, err = toolkit.MapParallel(t.Context(), []int{1, 0}, func(n int) (int, error) { return 6 / n, nil })
	assert.ErrorContains(t, err, "divide by zero")
	_, err = toolkit.MapParallel(t.Context(), []int{1}, func(int) (int, error) { return 0, errors.ErrUnsupported })
	assert.ErrorIs(t, err, errors.ErrUnsupported)
}

func TestResolveDirectoryDropsTrustOutsideProject(t *testing.T) {
	env := tooltest.CreateProject(t, map[string]string{"src/a.go": ""})
	env.Trusted, env.Confined = true, false
	for path, expected := range map[string]bool{"": true, "src": true, t.TempDir(): false} {
		resolved, _, err := env.ResolveDirectory(path)
		require.NoError(t, err)
		assert.Equal(t, expected, resolved.Trusted, path)
	}
}
