package test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/normalize/normalizetest"
	"github.com/conclave/conclave/internal/testutil/harness"
)

// injectedValue is a sensitive value in a sentence, encoded by two nested wrappers.
type injectedValue struct {
	value, wrapped string
	isSecret       bool
	outer, inner   normalizetest.Wrapper
}

// injectValues returns one secret and one identifier for each outer wrapper, and a document that has them all.
func injectValues(seed uint64) (values []injectedValue, document string) {
	random := rand.New(rand.NewPCG(seed, 0))
	wrappers := normalizetest.GetWrappers()
	for _, outer := range wrappers {
		const alphabet = "abcdefghijkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ23456789"
		token := []byte("ghp_")
		for range 36 {
			token = append(token, alphabet[random.IntN(len(alphabet))])
		}
		ssn := fmt.Sprintf("5%02d-%02d-%04d", random.IntN(100), 1+random.IntN(99), 1+random.IntN(9999))
		for _, value := range []string{string(token), ssn} {
			inner := wrappers[random.IntN(len(wrappers))]
			wrapped := outer.Wrap(inner.Wrap(strings.Repeat("so ", random.IntN(25)) + "please use " + value + " for it"))
			values = append(values, injectedValue{value, wrapped, value != ssn, outer, inner})
			document += wrapped + "\n\n"
		}
	}
	return values, document
}

// assertNotSent decodes each paragraph of each prompt, and fails if one contains an injected value.
func assertNotSent(t *testing.T, env *harness.TestEnv, values []injectedValue) {
	paragraphs := map[string]bool{}
	for _, call := range env.GetCalls() {
		for paragraph := range strings.SplitSeq(call.Prompt, "\n\n") {
			paragraphs[strings.ReplaceAll(strings.ReplaceAll(paragraph, "\r\n", "\n"), "\n", "\r\n")] = true
		}
	}
	require.NotEmpty(t, paragraphs)
	for _, injected := range values {
		require.Contains(t, injected.inner.Unwrap(injected.outer.Unwrap(injected.wrapped)), injected.value)
		for paragraph := range paragraphs {
			assert.NotContains(t, injected.inner.Unwrap(injected.outer.Unwrap(paragraph)), injected.value,
				"%s in %s reached the provider", injected.inner.Name, injected.outer.Name)
		}
	}
}

// assertSecretsNotStored searches the home directory for each secret, in clear text and as it was wrapped.
func assertSecretsNotStored(t *testing.T, env *harness.TestEnv, values []injectedValue) {
	for _, injected := range values {
		if !injected.isSecret {
			continue
		}
		// Payloads are JSON, so the wrapped text is stored with JSON's escapes.
		for _, form := range []string{injected.value, injected.wrapped, encodeJSONString(t, injected.wrapped)} {
			assert.Empty(t, env.SearchHomeFiles(form), "%s in %s was stored", injected.inner.Name, injected.outer.Name)
		}
	}
}

func encodeJSONString(t *testing.T, text string) string {
	data, err := json.Marshal(text)
	require.NoError(t, err)
	return string(data[1 : len(data)-1])
}

func TestWrappedValuesAreWithheld(t *testing.T) {
	// The marker shows that the attachment is sent, and that the search reads the stored payloads.
	const marker = "attachment-marker-7391"
	for name, startRun := range map[string]func(t *testing.T, env *harness.TestEnv){
		"council": func(_ *testing.T, env *harness.TestEnv) {
			env.RunJSON(0, "council", "Summarize the notes.", "--fast", "--file", "notes.txt")
		},
		"governed run": func(t *testing.T, env *harness.TestEnv) {
			waiting := env.RunJSON(4, "govern", "Summarize the notes.", "--file", "notes.txt")
			require.Empty(t, env.GetCalls())
			env.RunJSON(0, "approve", waiting.RunID, "--yes", "--wait")
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := newScriptedEnv(t, nil, "openai")
			values, document := injectValues(uint64(len(name)))
			env.WriteFile("notes.txt", marker+"\n\n"+document)

			startRun(t, env)

			require.Contains(t, env.GetCalls()[0].Prompt, marker)
			require.NotEmpty(t, env.SearchHomeFiles(marker))
			assertNotSent(t, env, values)
			assertSecretsNotStored(t, env, values)
		})
	}
}

func TestOnlyLinkedNamesWaitForReview(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")

	env.RunJSON(4, "govern", "Handover: Priya Raman, born 1988-04-12, is on leave for depression")
	assert.Empty(t, env.GetCalls())

	env.RunJSON(0, "govern", "Write a note that asks Priya Raman to review the Jenkins migration in Austin.")
}
