package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
)

// BenchmarkRunIndex times the reads that cover every stored run. Filling the large home takes minutes.
func BenchmarkRunIndex(b *testing.B) {
	const smallRunCount, target = 10, 3
	small, large := newEnvWithRuns(b, smallRunCount), newEnvWithRuns(b, scaleForShortMode(10_000, 200))
	readStats := func(env *harness.TestEnv) { env.Run("stats").RequireSuccess() }
	search := func(env *harness.TestEnv) { env.Run("runs", "--search", "absent").RequireSuccess() }
	readCosts := func(env *harness.TestEnv) { require.Contains(b, requestPage(b, env, "/costs", nil), "By model") }
	addRun := func(env *harness.TestEnv) { env.Run("council", question).RequireSuccess() }
	stopEngine := func(env *harness.TestEnv) { env.Run("stop").RequireSuccess() }
	for _, c := range []struct {
		name    string
		samples int
		// prepare, if set, runs before each sample, and is not timed.
		prepare, read func(*harness.TestEnv)
	}{
		{"stats", 21, nil, readStats},
		{"search", 21, nil, search},
		{"costs page", 21, nil, readCosts},
		{"search page", 21, nil, func(env *harness.TestEnv) { requestPage(b, env, "/?q=absent", nil) }},
		{"costs page after a run", 5, addRun, readCosts},
		{"stats, starting the engine", 5, stopEngine, readStats},
		{"search, starting the engine", 5, stopEngine, search},
	} {
		sampler := func(env *harness.TestEnv) func() time.Duration {
			c.read(env)
			return func() time.Duration {
				if c.prepare != nil {
					c.prepare(env)
				}
				return measureDuration(func() { c.read(env) })
			}
		}
		elapsed := measureMedians(c.samples, sampler(large), sampler(small))
		recordRatio(b, c.name, elapsed[0], elapsed[1], fmt.Sprint("with ", smallRunCount), target)
	}
}
