//go:build live && linux

package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/temporal/connection"
	"github.com/conclave/conclave/internal/testutil/harness"
)

// waitForEngine waits until an engine is running. The suite's clients start one on demand.
func waitForEngine(env *harness.TestEnv) (engine *datadir.Engine) {
	env.WaitUntil("an engine", func() bool {
		engine, _ = env.Home.FindEngine(env.T.Context())
		return engine != nil
	})
	return engine
}

func TestEngineKills(t *testing.T) {
	env := writeScenarioFixtures(newTestEnv(t, ""), noDesktopNotifications)
	load := newWorkload(t, env, 500*time.Millisecond, 0.2, env.NewClient(), env.NewClient())
	runCount, killCount := scaleCount(t, 200, len(listScenarios(env))), scaleCount(t, 50, 3)
	random, startTime := newSeededRand(getSeed(t), -1), time.Now()
	for i := range killCount {
		load.addJobs(getPartitionSize(runCount, i, killCount), 2*time.Second)
		load.waitForNextRequest()
		time.Sleep(time.Duration(random.Float64() * float64(3*time.Second)))
		waitForEngine(env)
		env.KillEngine()
	}
	load.activeJobs.Wait()
	t.Logf("%d kills in %s", killCount, time.Since(startTime).Round(time.Second))

	env.Run("runs").RequireSuccess()
	load.verifyHistories(connection.NewEngineOptions(waitForEngine(env)), codec.Codec{})
	env.Run("stop").RequireSuccess()
	require.NoError(t, datadir.CheckDatabase(t.Context(), env.Home.DatabasePath()))
}

func TestEngineResourceUsageIsBounded(t *testing.T) {
	const batchCount, concurrency = 10, 12
	env := writeScenarioFixtures(newTestEnv(t, ""), noDesktopNotifications)
	load := newWorkload(t, env, 0, 0, env.NewClient())
	engine, runCount := waitForEngine(env), scaleCount(t, 2000, batchCount*concurrency)
	type sample struct {
		datadir.RuntimeStats
		resident, children int
	}
	var samples []sample
	for batch := range batchCount {
		startTime := getCPUTime(t, engine.PID)
		for i := range getPartitionSize(runCount, batch, batchCount) {
			if load.addJob(0); i%concurrency == concurrency-1 {
				load.activeJobs.Wait()
			}
		}
		load.activeJobs.Wait()
		cpuPerRun := (getCPUTime(t, engine.PID) - startTime) / time.Duration(getPartitionSize(runCount, batch, batchCount))
		time.Sleep(2 * time.Second) // Let the last runs' cleanup finish.
		s := sample{resident: readProcStatus(engine.PID, "VmRSS") << 10, children: len(listChildPIDs(engine.PID))}
		require.NoError(
			t,
			engine.Send(t.Context(), datadir.RuntimeStatsPath, nil, &s.RuntimeStats),
			"one engine serves every run",
		)
		samples = append(samples, s)
		t.Logf("after %d runs: %d MB resident, %d MB of live heap, %d goroutines, %d child processes; %s of CPU a run",
			len(load.jobs), s.resident>>20, s.HeapBytes>>20, s.Goroutines, s.children, cpuPerRun.Round(time.Millisecond))
	}
	for _, j := range load.jobs {
		j.checkFinalStatus(t)
	}
	// The first half fills the engine's caches, which have fixed sizes.
	midpoint, last := samples[batchCount/2-1], samples[batchCount-1]
	assert.LessOrEqual(t, last.Goroutines, midpoint.Goroutines+100)
	assert.LessOrEqual(t, last.HeapBytes, midpoint.HeapBytes+24<<20)
	assert.LessOrEqual(t, last.resident, midpoint.resident+96<<20)
	assert.LessOrEqual(t, last.children, midpoint.children)
}
