package textstore

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/testsuite"

	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/payload"
)

func TestPutReplacesInvalidUTF8(t *testing.T) {
	store := New(history.Reader{})

	assert.Equal(t, store.Put("a\uFFFDb"), store.Put("a\xffb"))
}

func TestCacheKeepsTwoGenerations(t *testing.T) {
	var cache textCache
	large := strings.Repeat("x", generationBytes)
	for _, ref := range []string{"oldest", "previous", "current"} {
		cache.put(payload.Text{Ref: ref, Body: large})
	}

	for ref, expected := range map[string]bool{"oldest": false, "previous": true, "current": true} {
		_, isCached := cache.get(ref)
		assert.Equal(t, expected, isCached, ref)
	}
}

func TestCollectTextsRecomputesRefs(t *testing.T) {
	store := New(history.Reader{})
	original := store.Put("original")
	texts := map[string]string{}

	store.collectTexts([]any{map[string]any{"data": map[string]any{"ref": original.Ref, "body": "forged"}}}, texts)

	assert.Equal(t, map[string]string{store.Put("forged").Ref: "forged"}, texts)
}

func TestRenderPromptResolvesReferences(t *testing.T) {
	store := New(history.Reader{})
	answer := store.Put("Use a queue.").ToPart("answer", "A")
	env := new(testsuite.WorkflowTestSuite).NewTestActivityEnvironment()
	env.RegisterActivity(store.RenderPrompt)

	value, err := env.ExecuteActivity(store.RenderPrompt, []payload.Part{answer, {Text: "Rank it."}}, "")

	require.NoError(t, err)
	var prompt string
	require.NoError(t, value.Get(&prompt))
	assert.Equal(t, answer.Render("Use a queue.")+"Rank it.\n\n", prompt)
}
