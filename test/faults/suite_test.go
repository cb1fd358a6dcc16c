//go:build live && linux

// Package faults tests the guarantees in docs/durability.md against the conclave binary:
//
//	go test -tags live -timeout 2h -v ./test/faults
package faults

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
)

const (
	question = "Should we split the monolith?"
	// Without hedges, each attempt at a call is one request.
	noHedges               = "hedge: false\n"
	noDesktopNotifications = "governance: {desktop: false}\n"
)

func getEnvInt(t *testing.T, name string, defaultValue int) int {
	if os.Getenv(name) == "" {
		return defaultValue
	}
	value, err := strconv.Atoi(os.Getenv(name))
	require.NoError(t, err, name)
	require.Positive(t, value, name)
	return value
}

// scaleCount scales fullCount by CONCLAVE_FAULTS_PERCENT, with a lower bound of minimum.
func scaleCount(t *testing.T, fullCount, minimum int) int {
	return max(minimum, fullCount*getEnvInt(t, "CONCLAVE_FAULTS_PERCENT", 100)/100)
}

func getSeed(t *testing.T) uint64 { return uint64(getEnvInt(t, "CONCLAVE_FAULTS_SEED", 1)) }

func newSeededRand(seed uint64, stream int) *rand.Rand {
	return rand.New(rand.NewPCG(seed, uint64(stream)))
}

// newTestEnv creates a test environment with two fake providers and hedging disabled.
func newTestEnv(t *testing.T, config string) *harness.TestEnv {
	env := harness.New(t, "openai", "anthropic")
	env.WriteConfig(noHedges + config)
	return env
}

// blockCalls blocks the responses to calls with the named schema until release is called.
func blockCalls(env *harness.TestEnv, schema string) (release func()) {
	unblock := make(chan struct{})
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		if call.SchemaName == schema {
			return fakeprovider.Response{BlockUntil: unblock}
		}
		return fakeprovider.Response{}
	})
	return func() { close(unblock) }
}

// runProgram runs a build or setup program with the test process's environment plus env, and returns its stdout.
func runProgram(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	var stderr strings.Builder
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), env...), &stderr
	output, err := command.Output()
	require.NoError(t, err, "%s %v:\n%s%.3000s", program, args, &stderr, output)
	return strings.TrimSpace(string(output))
}
