package activities

import (
	"context"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/run"
)

// newActivities returns activities whose settings have one provider, and the id of those settings.
func newActivities(t *testing.T) (*Activities, *fakeprovider.Server, string) {
	server, store := fakeprovider.New(), &config.SettingsStore{}
	t.Cleanup(server.Close)
	settings := config.Settings{Providers: []llm.Provider{server.Provider("openai")}}
	reader := history.Reader{Converter: converter.GetDefaultDataConverter()}
	settingsID := store.Put(config.PutSettingsRequest{Settings: settings})
	return New(reader, store, datadir.Home{Dir: t.TempDir()}, true), server, settingsID
}

func executeActivity[Input, Result any](t *testing.T, implementation func(context.Context, Input) (Result, error),
	input Input) (result Result, err error) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(slog.New(slog.DiscardHandler))
	env := suite.NewTestActivityEnvironment()
	env.RegisterActivity(implementation)
	value, err := env.ExecuteActivity(implementation, input)
	if err == nil {
		require.NoError(t, value.Get(&result))
	}
	return result, err
}

func TestCallModel(t *testing.T) {
	a, server, settingsID := newActivities(t)
	call := payload.Call{SettingsID: settingsID, Model: llm.Model{Provider: "openai", ID: "gpt-4o"}, MaxAttempts: 3,
		Shared: []payload.Part{a.texts.Put("Shared input.").ToPart("question", "")}, MaxOutputTokens: 100}

	t.Run("resolves references and masks the reply", func(t *testing.T) {
		server.Handle(func(c fakeprovider.Call) fakeprovider.Response {
			return fakeprovider.Response{Text: "Use " + c.Key}
		})

		reply, err := executeActivity(t, a.CallModel, call)

		require.NoError(t, err)
		assert.Contains(t, server.Calls()[0].Prompt, "Shared input.")
		assert.NotContains(t, reply.Text.Body, server.Key("openai"))
		assert.Equal(t, 1, reply.Masked)
	})
	for name, c := range map[string]struct {
		status       int
		editCall     func(*payload.Call)
		expectedType string
		isRetryable  bool
	}{
		"server error":     {500, func(*payload.Call) {}, string(llm.Transient), true},
		"last attempt":     {500, func(c *payload.Call) { c.MaxAttempts = 1 }, string(llm.Transient), false},
		"invalid key":      {401, func(*payload.Call) {}, string(llm.Denied), false},
		"missing settings": {0, func(c *payload.Call) { c.SettingsID = "other" }, payload.ErrSettingsMissing, false},
		"reservation spent": {0, func(c *payload.Call) { c.MaxRequestCostUSD = 1 }, payload.ErrReservationExceeded,
			false},
	} {
		t.Run(name, func(t *testing.T) {
			server.Handle(func(fakeprovider.Call) fakeprovider.Response {
				return fakeprovider.Response{Status: c.status}
			})
			edited := call
			c.editCall(&edited)

			_, err := executeActivity(t, a.CallModel, edited)

			var failure *temporal.ApplicationError
			require.ErrorAs(t, err, &failure)
			assert.Equal(t, c.expectedType, failure.Type())
			assert.Equal(t, c.isRetryable, !failure.NonRetryable())
		})
	}
}

func TestPrepareDeliberationMasksAndOrdersInput(t *testing.T) {
	a, server, settingsID := newActivities(t)

	prepared, err := executeActivity(t, a.PrepareDeliberation, run.Deliberation{Strategy: run.Council,
		Question: "Is " + server.Key("openai") + " safe?", Common: run.Common{SettingsID: settingsID},
		Material: run.Material{Attachments: []run.Attachment{{Name: "notes.txt", Text: "Notes."}}}})

	require.NoError(t, err)
	require.Len(t, prepared.Sources, 2)
	assert.Equal(t, payload.TagQuestion, prepared.Sources[1].Tag)
	assert.NotContains(t, prepared.Sources[1].Text.Body, server.Key("openai"))
}

func TestDetectPIIReplacesAndRestoresValues(t *testing.T) {
	a, _, _ := newActivities(t)
	const original = "Write to ana@example.com today."

	hidden, err := executeActivity(t, a.DetectPII,
		payload.PIIScanRequest{Texts: []payload.Part{{Text: original}}, UsePlaceholders: true})
	require.NoError(t, err)
	restored, err := executeActivity(t, a.DetectPII, payload.PIIScanRequest{RestorePlaceholders: true,
		Texts:           []payload.Part{hidden.Texts[0].ToPart("", "")},
		PlaceholderRefs: []payload.Part{hidden.AddedPlaceholders.ToPart("", "")}})
	require.NoError(t, err)

	assert.Equal(t, "Write to [EMAIL_1] today.", hidden.Texts[0].Body)
	assert.Equal(t, original, restored.Texts[0].Body)
}
