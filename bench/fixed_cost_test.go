package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// BenchmarkFixedCost compares a command with the sum of `conclave --version` and the same run over MCP, which has no
// process to start and no connection to open. Model latency is zero, and the input is small.
func BenchmarkFixedCost(b *testing.B) {
	for _, kind := range []run.Kind{run.Evaluate, run.SpecReview, run.Check, run.Sequence} {
		b.Run(string(kind), func(b *testing.B) {
			env := harness.New(b, "openai")
			defer env.KillEngine()
			editor, revision := env.NewMCPClient(), 0
			newSampler := func(execute func(job)) func() time.Duration {
				sample := func() time.Duration {
					env.Models.Reset()
					revision++
					request := newJob(env, kind, false, revision)
					return measureDuration(func() { execute(request) })
				}
				sample()
				return sample
			}
			elapsed := measureMedians(31,
				newSampler(func(j job) { env.Run(j.args...).RequireSuccess() }),
				newSampler(func(job) { env.Run("--version").RequireSuccess() }),
				newSampler(func(j job) {
					require.Equal(b, run.Completed, editor.Call(j.tool, j.arguments).DecodeEnvelope().Status)
				}))
			baselineName := "--version (" + formatMillis(elapsed[1]) + ") and MCP"
			recordRatio(b, "", elapsed[0], elapsed[1]+elapsed[2], baselineName, 1.2)
		})
	}
}
