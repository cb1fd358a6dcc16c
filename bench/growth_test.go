package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/gitrepo"
	"github.com/conclave/conclave/internal/testutil/harness"
)

// BenchmarkTenTimes compares a base input with one ten times as large, the maximum. Model latency is zero.
func BenchmarkTenTimes(b *testing.B) {
	const baseBytes, baseFileCount, budget = 100_000, 49, "--max-cost=1000"
	document := func(env *harness.TestEnv, scale int) string {
		return env.WriteFile("input.txt", generateText(scale*baseBytes))
	}
	for _, c := range []struct {
		name string
		// command writes the input, and returns the command that reads it.
		command func(env *harness.TestEnv, scale int) []string
	}{
		{"council", func(env *harness.TestEnv, scale int) []string {
			return []string{"council", question, budget, "--file", document(env, scale)}
		}},
		{"spec-review", func(env *harness.TestEnv, scale int) []string {
			return []string{"spec-review", budget, document(env, scale)}
		}},
		{"govern", func(env *harness.TestEnv, scale int) []string {
			return []string{"govern", question, budget, "--file", document(env, scale)}
		}},
		{"pii", func(env *harness.TestEnv, scale int) []string {
			return []string{"pii", "--json", env.WriteFile("input.txt", strings.ReplaceAll(generateText(scale*baseBytes), "Measure", "Tell ana@example.com"))}
		}},
		{"check", func(env *harness.TestEnv, scale int) []string {
			for i := range scale * baseFileCount {
				env.WriteFile(generateModule(i))
			}
			return []string{"check", "pre-commit", "src"}
		}},
		{"code-review", func(env *harness.TestEnv, scale int) []string {
			gitrepo.New(env.T, env.Dir)
			for i := range scale * 18 {
				env.WriteFile(generateModule(i))
			}
			return []string{"code-review", budget}
		}},
		{"calibrate", func(env *harness.TestEnv, scale int) []string {
			return []string{"calibrate", writeRecordedAnswers(env, scale*1000)}
		}},
		{"guard-test", func(env *harness.TestEnv, scale int) []string {
			var script strings.Builder
			for i := 0; script.Len() < scale*baseBytes; i++ {
				fmt.Fprintf(&script, "name=part%d; go test%s 2>&1 | tail -n 20\n", i,
					strings.Repeat(" ./$name/internal/storage", 16))
			}
			// At a limit on statements or variables, the analysis would end early with "review".
			require.Equal(env.T, "allow\n", env.RunWithStdin(script.String(), "guard", "test", "-").Stdout)
			env.WriteFile(stdinFile, script.String())
			return []string{"guard", "test", "-"}
		}},
		{"forEach", func(env *harness.TestEnv, scale int) []string {
			env.WriteFile(generateModule(0))
			return []string{"sequence", env.WriteFile("steps.yaml", fmt.Sprintf(`steps: [{name: each, `+
				`forEach: "${{ 1..%d }}", mcp: smart-reviewer, tool: review_file, params: {filePath: src/module0.ts}}]`,
				scale*100))}
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			peaks, cpuTimes := map[int]float64{}, map[int][]time.Duration{}
			sampler := func(scale int) func() time.Duration {
				return func() time.Duration {
					env := harness.New(b, "openai")
					defer env.KillEngine()
					env.Models.Handle(withSingleStepPlan(respondImmediately))
					if c.name != "pii" && c.name != "guard-test" { // They need no engine.
						env.NewClient()
					}
					elapsed, cpuTime, peak := measureCommand(env, c.command(env, scale))
					peaks[scale], cpuTimes[scale] = max(peaks[scale], peak), append(cpuTimes[scale], cpuTime)
					return elapsed
				}
			}
			elapsed := measureMedians(3, sampler(10), sampler(1))
			recordRatio(b, "time", elapsed[0], elapsed[1], "usual size", 12)
			if peaks[1] > 0 {
				recordRatio(b, "CPU", getPercentile(cpuTimes[10], 50), getPercentile(cpuTimes[1], 50), "usual size", 12)
				recordRow(
					b,
					"memory",
					fmt.Sprintf("%.0f MB", peaks[10]),
					fmt.Sprintf("%.0f MB, usual size", peaks[1]),
					peaks[10]/peaks[1],
					12,
					"x",
				)
			}
		})
	}
}

// stdinFile is the standard input of a command whose last argument is "-".
const stdinFile = "stdin.txt"

// measureCommand runs a command, and returns its duration, and the sums of its and the engine's CPU time and peak
// memory.
func measureCommand(env *harness.TestEnv, args []string) (elapsed, cpuTime time.Duration, megabytes float64) {
	var stdin []byte
	if args[len(args)-1] == "-" {
		var err error
		stdin, err = os.ReadFile(filepath.Join(env.Dir, stdinFile))
		require.NoError(env.T, err)
	}
	enginePID := env.Home.ReadEngineRecord().PID
	initialCPUTime := readCPUTime(enginePID)
	done, peak := make(chan struct{}), make(chan float64, 1)
	var outcome harness.CommandResult
	elapsed = measureDuration(func() {
		command := env.StartProcess(string(stdin), env.Binary, args...)
		go func() {
			// The kernel's peak RSS for an exited child includes its parent's, so poll the running process.
			for maxMB := 0.0; ; {
				select {
				case <-done:
					peak <- maxMB
					return
				case <-time.After(5 * time.Millisecond):
					maxMB = max(maxMB, readPeakMemoryMB(command.Process.Pid))
				}
			}
		}()
		outcome = command.WaitForExit()
		cpuTime = command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	})
	close(done)
	outcome.RequireSuccess()
	return elapsed, cpuTime + readCPUTime(enginePID) - initialCPUTime, <-peak + readPeakMemoryMB(enginePID)
}

// readCPUTime returns the CPU time of the running process pid and its exited children, or 0 if /proc is unavailable.
func readCPUTime(pid int) (total time.Duration) {
	const tickDuration, firstTimeIndex, timeFieldCount = 10 * time.Millisecond, 11, 4
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0
	}
	_, afterName, _ := strings.CutLast(string(stat), ")")
	for _, field := range strings.Fields(afterName)[firstTimeIndex:][:timeFieldCount] {
		var tickCount int64
		_, _ = fmt.Sscan(field, &tickCount)
		total += time.Duration(tickCount) * tickDuration
	}
	return total
}
