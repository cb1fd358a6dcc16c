package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func BenchmarkHundredAtOnce(b *testing.B) {
	env := harness.New(b, "openai")
	council, councilCount := newDeliberationFunc(
		b,
		env.NewClient(),
		run.Deliberation{Question: question},
	), scaleForShortMode(
		100,
		20,
	)
	require.NoError(b, council())
	env.Models.Handle(fakeprovider.RespondWithFixedLatency)

	elapsed := measureMedians(3, func() time.Duration {
		return measureDuration(func() { runConcurrently(b, councilCount, councilCount, council) })
	})

	recordRatio(b, "", elapsed[0], 3*time.Second, "the floor", 1.6)
	if peak := readPeakMemoryMB(env.Home.ReadEngineRecord().PID); peak > 0 {
		recordRow(b, "memory", "the engine's peak", "", peak, 500, "MB")
	}
}

// BenchmarkFirstCommand runs a council on a new home, and then again.
func BenchmarkFirstCommand(b *testing.B) {
	var env *harness.TestEnv
	council := func() time.Duration { return measureDuration(func() { env.Run("council", question).RequireSuccess() }) }
	elapsed := measureMedians(5, func() time.Duration {
		env = harness.New(b, "openai")
		return council()
	}, func() time.Duration {
		defer env.KillEngine()
		return council()
	})
	recordRow(
		b,
		"",
		formatMillis(elapsed[0]),
		formatMillis(elapsed[1])+", warm",
		(elapsed[0] - elapsed[1]).Seconds(),
		0.5,
		"s more",
	)
}

// BenchmarkResume kills the engine during peer review, and measures the time until all in-flight calls are resent.
func BenchmarkResume(b *testing.B) {
	const advisorCount = 6
	elapsed := measureMedians(3, func() time.Duration {
		env := harness.New(b, "openai")
		defer env.KillEngine()
		env.WriteConfig("hedge: false\n")
		unblock := make(chan struct{})
		env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
			if call.SchemaName == "ballot" {
				return fakeprovider.Response{BlockUntil: unblock}
			}
			return fakeprovider.Response{}
		})
		command := env.StartCLI("council", question)
		env.WaitUntil("peer review", func() bool { return len(env.GetCalls("ballot")) == advisorCount })

		killTime := time.Now()
		env.KillEngine()
		close(unblock)
		command.WaitForExit().RequireSuccess()

		require.Len(b, env.GetCalls(""), advisorCount, "a recorded call was repeated")
		require.Len(b, env.GetCalls("ballot"), 2*advisorCount)
		return env.GetCalls("ballot")[2*advisorCount-1].ReceivedAt.Sub(killTime)
	})
	recordRow(b, "", formatMillis(elapsed[0]), "", elapsed[0].Seconds(), 5, "s")
}

// BenchmarkStoredRuns fills a home with real runs of one call each, which takes minutes.
func BenchmarkStoredRuns(b *testing.B) {
	const smallRunCount = 10
	small, large := newEnvWithRuns(b, smallRunCount), newEnvWithRuns(b, scaleForShortMode(10_000, 200))
	for _, c := range []struct {
		name string
		read func(*harness.TestEnv)
	}{
		{"runs", func(env *harness.TestEnv) { env.Run("runs").RequireSuccess() }},
		{"show", func(env *harness.TestEnv) { env.Run("show", "first").RequireSuccess() }},
		{"web list", func(env *harness.TestEnv) { require.Contains(b, requestPage(b, env, "/", nil), "microservices") }},
	} {
		sampler := func(env *harness.TestEnv) func() time.Duration {
			c.read(env)
			return func() time.Duration { return measureDuration(func() { c.read(env) }) }
		}
		elapsed := measureMedians(21, sampler(large), sampler(small))
		recordRatio(b, c.name, elapsed[0], elapsed[1], fmt.Sprint("with ", smallRunCount), 2)
	}
}

// newEnvWithRuns creates an environment with the given number of runs. The oldest is a council with the ID "first".
func newEnvWithRuns(b *testing.B, runs int) *harness.TestEnv {
	env := harness.New(b, "openai")
	env.Run("council", question, "--id", "first").RequireSuccess()
	client := env.NewClient()
	runConcurrently(
		b,
		runs-1,
		32,
		newDeliberationFunc(
			b,
			client,
			run.Deliberation{Strategy: run.SpecReview, Question: question, Areas: []string{"security"}},
		),
	)
	env.WaitUntil("the run list to show no running runs", func() bool {
		open, err := client.List(b.Context(), starter.ListOptions{Status: run.Running})
		return err == nil && len(open.Runs) == 0
	})
	return env
}
