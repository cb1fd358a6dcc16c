//go:build live && linux

package faults

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// format1Commit is the release that wrote home format 1.
const format1Commit = "8fca8ec"

// buildEarlierRelease builds format1Commit, or CONCLAVE_EARLIER, and returns the binary's path.
func buildEarlierRelease(t *testing.T) string {
	commit := cmp.Or(os.Getenv("CONCLAVE_EARLIER"), format1Commit)
	t.Logf("the earlier build is of %s", commit)
	source := t.TempDir()
	runProgram(
		t,
		harness.GetRepoRoot(),
		nil,
		"git",
		"archive",
		"--output",
		filepath.Join(source, "source.tar"),
		"--end-of-options",
		commit,
	)
	runProgram(t, source, nil, "tar", "-xf", "source.tar")
	runProgram(t, source, nil, "go", "build", "-ldflags=-s -w", "-o", "conclave", ".")
	return filepath.Join(source, "conclave")
}

// TestUpgrade opens homes that an earlier release wrote.
func TestUpgrade(t *testing.T) {
	previousBinary := buildEarlierRelease(t)
	// Each command is interrupted at the calls with the named schema.
	commands := map[string][]string{
		"ballot":     {"council", question},
		"synthesis":  {"council", question},
		"verdict":    {"debate", question},
		"assessment": {"brainstorm", question},
		"evaluation": {"evaluate", question, "--option", "yes", "--option", "no"},
		"routing":    {"govern", question},
	}

	t.Run("a finished run and a waiting review", func(t *testing.T) {
		currentEnv := newTestEnv(t, "")
		previousHome := populateHome(withBinary(currentEnv, previousBinary))
		currentEnv.KillEngine()

		shown := currentEnv.RunJSON(0, "show", previousHome.finished.RunID)
		assert.JSONEq(t, string(previousHome.finished.Result), string(shown.Result))
		assert.Equal(t, previousHome.finished.Trace, shown.Trace)
		assert.NotZero(t, shown.StartedAt)
		currentEnv.RunJSON(
			0,
			"approve",
			previousHome.waiting.RunID,
			"--review",
			previousHome.waiting.Review().ID,
			"--yes",
			"--wait",
		)
		currentEnv.RunJSON(0, "ask", previousHome.finished.RunID, "And then?")
		assert.Equal(t, datadir.GetBuildID(currentEnv.Binary), waitForEngine(currentEnv).Build)
	})

	for schema, args := range commands {
		t.Run("open at "+schema, func(t *testing.T) {
			currentEnv := newTestEnv(t, noDesktopNotifications)
			release := blockCalls(currentEnv, schema)
			openRun := withBinary(currentEnv, previousBinary).RunJSON(0, append(args, "--detach")...)
			currentEnv.WaitUntil("the blocked call", func() bool { return len(currentEnv.GetCalls(schema)) > 0 })
			proseCallCount := len(currentEnv.GetCalls("", "ideas", "plan"))
			currentEnv.KillEngine()
			release()

			assert.Empty(t, currentEnv.RunJSON(0, "show", openRun.RunID, "--wait").Warnings)
			if args[0] != "govern" {
				assert.Len(t, currentEnv.GetCalls("", "ideas", "plan"), proseCallCount, "no recorded call is sent again")
			}
		})
		if schema == "ballot" {
			continue // A council completes without ballots.
		}
		t.Run("failed at "+schema, func(t *testing.T) {
			currentEnv := newTestEnv(t, noDesktopNotifications)
			currentEnv.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
				// One of a judge's two calls succeeds, so that the retry reads a format 1 reply.
				isKept := schema == "verdict" &&
					strings.Index(call.Prompt, `name="pro`) < strings.Index(call.Prompt, `name="con`) ||
					schema == "assessment" && strings.Contains(call.Prompt, "novelty")
				if call.SchemaName == schema && !isKept {
					return fakeprovider.Response{Status: 400}
				}
				return fakeprovider.Response{}
			})
			failed := withBinary(currentEnv, previousBinary).RunJSON(3, args...)
			currentEnv.KillEngine()
			currentEnv.Models.Reset()

			done := currentEnv.RunJSON(0, "retry", failed.RunID)

			assert.Equal(t, run.Completed, done.Status)
			if args[0] != "govern" && args[0] != "evaluate" {
				assert.Len(t, currentEnv.GetCalls(), 1, "only the failed call is sent again")
			}
		})
	}
}
