//go:build unix

package llm_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/llm"
)

const passedToken = "passed-" + "token-value"

func newShellFixture(t *testing.T, script string, args ...string) *fixture {
	entry := llm.Endpoint{Command: append([]string{"sh", "-c", script, "sh"}, args...), PassEnv: []string{"TOKEN"},
		Model: "base"}
	r := &fixture{t: t, provider: detectProviders(t, map[string]llm.Endpoint{"cli": entry}, "PATH="+os.Getenv("PATH"),
		"TOKEN="+passedToken, "OTHER=hidden")[0]}
	r.selectModel("")
	return r
}

func TestCommandStdin(t *testing.T) {
	r := newShellFixture(t, `printf '\357\273\277<think>hm</think>'; cat; printf '\r\nend\r\n'`)
	shared := generateText(20_000) + "$(exit 1)"
	reply := r.requireReply(llm.Request{System: "Be brief.", Shared: shared, Prompt: "Geçmeli miyiz?",
		Schema: verdictSchema})
	assert.True(t, strings.HasPrefix(reply.Text, "Be brief.\n\n"+shared+"\n\nGeçmeli miyiz?"))
	assert.True(t, strings.HasSuffix(reply.Text, string(verdictSchema.JSON)+"\nend"))
	assert.True(t, reply.Usage.Estimated)
	assert.False(t, r.model.Local)
	assert.True(t, r.model.IsPriceEstimated)
}

func TestCommandIsolation(t *testing.T) {
	t.Setenv("OTHER", "hidden")
	lines := strings.Split(newShellFixture(t, `echo "$TOKEN/$OTHER/$(ls -A)"; pwd`).requireReply(llm.Request{}).Text,
		"\n")
	assert.Equal(t, passedToken+"//", lines[0])
	assert.NoDirExists(t, lines[1])
}

func TestCommandModel(t *testing.T) {
	r := newShellFixture(t, `echo "$1"`, "--model={model}")
	r.selectModel("large-4.5")
	assert.Equal(t, "--model=large-4.5", r.requireReply(llm.Request{}).Text)
	for _, id := range []string{"--help", "a b", "a;b"} {
		_, err := llm.ResolveModel(t.Context(), r.provider, id, nil)
		assert.ErrorContains(t, err, "not a model id")
	}
	_, err := llm.ResolveModel(t.Context(), newShellFixture(t, "cat").provider, "large", nil)
	assert.ErrorContains(t, err, "{model}")
}

func TestCommandFaults(t *testing.T) {
	message := newShellFixture(t,
		`echo one; echo two; echo three; echo "bad token $TOKEN" >&2; exit 3`).requireFailure(llm.Denied,
		llm.Request{}).Message
	assert.Contains(t, message, "exit status 3): bad token $TOKEN")
	assert.Contains(t,
		newShellFixture(t, `echo Please sign in; exit 1`).requireFailure(llm.Denied, llm.Request{}).Message,
		"Please sign in")
	newShellFixture(t, `echo API Error: 529 Overloaded; exit 1`).requireFailure(llm.Transient, llm.Request{})
	assert.Contains(t, newShellFixture(t, "true").requireFailure(llm.Transient, llm.Request{}).Message, "empty")
	assert.Contains(t, newShellFixture(t, "yes").requireFailure(llm.Refused, llm.Request{}).Message, "over 512 KiB")

	missing := detectProviders(t,
		map[string]llm.Endpoint{"cli": {Command: []string{filepath.Join(t.TempDir(), "absent")}}})[0]
	_, _, err := llm.Probe(t.Context(), missing, "", nil)
	assert.Contains(t, requireFault(t, llm.Denied, err).Message, "providers.cli.command")

	llm.SetIdleTimeout(t, 30*time.Millisecond)
	assert.Contains(t, newShellFixture(t, "sleep 600").requireFailure(llm.Transient, llm.Request{}).Message,
		"sent nothing")
}

func TestCommandCancellationKillsChildren(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	r := newShellFixture(t, `sleep 600 > "$1" & wait`, pipe)
	ctx, cancel := context.WithCancel(t.Context())
	released := make(chan error, 1)
	go func() {
		reader, err := os.Open(pipe) // Blocks until the child starts.
		cancel()
		if err == nil {
			defer reader.Close()
			_, err = io.ReadAll(reader) // Blocks until the child exits.
		}
		released <- err
	}()
	_, err := llm.Stream(ctx, r.provider, llm.Request{Model: r.model, Prompt: "Wait."}, nil)
	requireFault(t, llm.Transient, err)
	select {
	case err := <-released:
		require.NoError(t, err)
	case <-time.After(time.Minute):
		t.Fatal("the child is still running")
	}
}

func TestCommandCallsToolsThroughJSON(t *testing.T) {
	r := newShellFixture(t, `if grep -q 'one=42'; then echo '{"why":"It is 42.","winner":"pro"}'; `+
		`else echo 'Let me look. {"name":"lookup","arguments":{"key":"one"}}'; fi`)
	request := newLoopRequest()

	turn := r.requireReply(*request).Turn
	require.NotNil(t, turn)
	assert.Equal(t, []llm.ToolCall{{Name: "lookup", Arguments: `{"key":"one"}`}}, turn.Calls)
	turn.Calls[0].Result = "one=42"
	request.Turns = []llm.Turn{*turn}

	answer := r.requireReply(*request)
	assert.Nil(t, answer.Turn)
	assert.Contains(t, answer.Text, "It is 42.")
}
