package notify

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

var testNotification = Notification{RunID: "run-1", ReviewID: "review-1", Type: "pii", Severity: run.High,
	Assignee: "<!channel>"}

func TestWebhookPayload(t *testing.T) {
	type message struct{ Text, IdempotencyKey, RunID string }
	messages := make(chan message, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var received message
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&received))
		assert.Equal(t, received.IdempotencyKey, r.Header.Get("Idempotency-Key"))
		messages <- received
	}))
	defer server.Close()
	post := func(n Notification) message {
		require.NoError(t, PostWebhook(t.Context(), server.URL, n))
		return <-messages
	}
	reminder := testNotification
	reminder.Reminder = true

	first, repeated, second := post(testNotification), post(testNotification), post(reminder)

	assert.Equal(t, "run-1", first.RunID)
	assert.Contains(t, first.Text, "&lt;!channel&gt;: HIGH review (pii)")
	assert.Equal(t, first, repeated)
	assert.NotEqual(t, first.IdempotencyKey, second.IdempotencyKey)
	assert.Contains(t, second.Text, "Reminder.")
}

func TestWebhookErrors(t *testing.T) {
	const secretPath = "/secret-path"
	for status, expectedRejected := range map[int]bool{302: true, 404: true, 408: false, 429: false, 503: false} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == secretPath {
					http.Redirect(w, r, "/other", status)
				}
			}))
			defer server.Close()
			err := PostWebhook(t.Context(), server.URL+secretPath, testNotification)
			require.ErrorContains(t, err, strconv.Itoa(status))
			assert.Equal(t, expectedRejected, errors.Is(err, ErrRejected))
		})
	}
	t.Run("connection error omits the address", func(t *testing.T) {
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			panic(http.ErrAbortHandler)
		}))
		defer server.Close()
		err := PostWebhook(t.Context(), server.URL+secretPath, testNotification)
		require.Error(t, err)
		assert.NotErrorIs(t, err, ErrRejected)
		assert.NotContains(t, err.Error(), secretPath)
	})
	t.Run("empty address", func(t *testing.T) {
		assert.ErrorIs(t, PostWebhook(t.Context(), "", testNotification), ErrRejected)
	})
}

func TestShowOnDesktop(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the fake program replaces notify-send")
	}
	directory := t.TempDir()
	program := filepath.Join(directory, "notify-send")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\nprintf '%s\\n' \"$@\" > \"$0.args\"\n"), 0o700))
	t.Setenv("PATH", directory)
	t.Setenv("WAYLAND_DISPLAY", "")

	t.Setenv("DISPLAY", "")
	require.NoError(t, ShowOnDesktop(t.Context(), testNotification))
	assert.NoFileExists(t, program+".args")

	t.Setenv("DISPLAY", "test")
	require.NoError(t, ShowOnDesktop(t.Context(), testNotification))
	arguments, err := os.ReadFile(program + ".args")
	require.NoError(t, err)
	assert.Contains(t, string(arguments), "--\nConclave\n&lt;!channel&gt;: HIGH review")
}
