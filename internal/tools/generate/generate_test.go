package generate_test

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/generate/generatetest"
)

func TestCallModel(t *testing.T) {
	checkEven := func(n *int) error {
		switch {
		case *n < 0:
			return generate.Abort(errors.New("disk full"))
		case *n%2 == 1:
			return errors.New("that is odd")
		}
		return nil
	}
	callModel := func(model *generatetest.Model) (*int, generate.Report, error) {
		var report generate.Report
		reply, err := generate.CallModel(t.Context(), model, &report,
			generate.ModelRequest{Prompt: "a number", Schema: "{}"}, checkEven)
		return reply, report, err
	}

	model := generatetest.NewModel("oops", 1, 2)
	reply, report, err := callModel(model)
	require.NoError(t, err)
	assert.Equal(t, 2, *reply)
	assert.Equal(t, 3, report.Attempts)
	assert.Contains(t, model.Prompts[1], "JSON schema")
	assert.Contains(t, model.Prompts[2], "that is odd")

	model = generatetest.NewModel(1, 3, 5, 6)
	_, _, err = callModel(model)
	assert.ErrorContains(t, err, "3 times; last error: that is odd")
	assert.Len(t, model.Prompts, 3)

	model = generatetest.NewModel(-1)
	_, _, err = callModel(model)
	assert.EqualError(t, err, "disk full")
	assert.Len(t, model.Prompts, 1)

	_, err = generate.CallModel(t.Context(), nil, &report, generate.ModelRequest{}, checkEven)
	assert.ErrorContains(t, err, "API_KEY")
}

func TestCodeBlockWithBackticks(t *testing.T) {
	assert.Equal(t, "````go\n```\n````", text.FormatCodeBlock("go", "```\n"))
}

func TestRandomPatchesApplyWithGit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for iteration := range 15 {
		lines := make([]string, 1+random.IntN(30))
		for i := range lines {
			lines[i] = []string{"a", "-- b", "é", "\t}", "+"}[random.IntN(5)]
		}
		var edits []generate.Edit
		var expectedLines []string
		for lineNumber := 1; lineNumber <= len(lines)+1; lineNumber++ {
			edit := generate.Edit{StartLine: lineNumber, Insert: []string{"new", "newer"}}
			if random.IntN(5) == 0 || lineNumber == len(lines) && edits == nil {
				edit.RemoveCount = min(random.IntN(2), len(lines)+1-lineNumber)
				edits, expectedLines = append(edits, edit), append(expectedLines, edit.Insert...)
			}
			if edit.RemoveCount == 0 && lineNumber <= len(lines) {
				expectedLines = append(expectedLines, lines[lineNumber-1])
			}
		}
		name := []string{"a.go", "dir/a b é.go"}[iteration%2]
		for encoding, rawContent := range generatetest.GetEncodingVariants(strings.Join(lines, "\n") + "\n") {
			patch, err := generate.ApplyEdits(name, rawContent, edits)
			require.NoError(t, err)
			env := generatetest.NewProject(t, map[string]string{name: rawContent})
			require.Equal(t, patch.Content, generatetest.ApplyWithGit(t, env, patch.Diff, name), encoding)
			expected := generatetest.GetEncodingVariants(strings.Join(expectedLines, "\n") + "\n")[encoding]
			require.Equal(t, strings.TrimSuffix(expected, "\n"), strings.TrimSuffix(patch.Content, "\n"), encoding)
		}
	}
}
