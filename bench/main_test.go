// Package bench measures the conclave binary against its targets, each with a
// baseline from the same run, and prints a table of the results:
//
//	go test ./bench -bench . -timeout 1h
//	go test ./bench -bench Steady/council/MCP
//
// With -short it takes fewer samples, which shows only that the rows work. The
// checks need git and gitleaks, and run on a copy of the git checkout that
// CONCLAVE_BENCH_PROJECT names, or else on a generated project. Memory is read from /proc.
package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/conclave/conclave/internal/render/markdown"
)

var resultRows [][]string

func TestMain(m *testing.M) {
	_ = flag.Set("test.benchtime", "1x") // Each row takes its own samples.
	m.Run()
	if len(resultRows) > 0 {
		fmt.Print(
			"\n" + markdown.FormatTable([]string{"Row", "Conclave", "Baseline", "Figure", "At most", "Met"}, resultRows),
		)
	}
}

// noTarget marks an informational row.
const noTarget = 0

// recordRow adds a row to resultRows. A missed target does not fail the benchmark, because machine load can cause it.
func recordRow(b *testing.B, detail, measured, baseline string, value, target float64, unit string) {
	limit, targetStatus := "", ""
	if target != noTarget {
		if limit, targetStatus = fmt.Sprintf("%g %s", target, unit), "yes"; value > target {
			targetStatus = "NO"
		}
	}
	resultRows = append(
		resultRows,
		[]string{formatRowName(b, detail), measured, baseline, fmt.Sprintf("%.4g %s", value, unit), limit, targetStatus},
	)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, strings.Join(strings.Fields(unit+" "+detail), "-"))
}

func formatRowName(b *testing.B, detail string) string {
	return strings.TrimSpace(strings.TrimPrefix(b.Name(), "Benchmark") + " " + detail)
}

// recordRatio records the ratio of measured to baseline.
func recordRatio(b *testing.B, detail string, measured, baseline time.Duration, baselineName string, target float64) {
	recordRow(
		b,
		detail,
		formatMillis(measured),
		formatMillis(baseline)+", "+baselineName,
		float64(measured)/float64(baseline),
		target,
		"x",
	)
}

func formatMillis(d time.Duration) string { return fmt.Sprintf("%.1f ms", 1000*d.Seconds()) }

// scaleForShortMode returns reduced with -short, and full otherwise.
func scaleForShortMode(full, reduced int) int {
	if testing.Short() {
		return reduced
	}
	return full
}

func measureDuration(operation func()) time.Duration {
	startTime := time.Now()
	operation()
	return time.Since(startTime)
}

// measureMedians returns each sampler's median. It interleaves the samplers, so that load changes affect them equally.
func measureMedians(samples int, samplers ...func() time.Duration) []time.Duration {
	durations := make([][]time.Duration, len(samplers))
	for range scaleForShortMode(samples, 1) {
		for i, sample := range samplers {
			durations[i] = append(durations[i], sample())
		}
	}
	medianDurations := make([]time.Duration, len(samplers))
	for i := range durations {
		medianDurations[i] = getPercentile(durations[i], 50)
	}
	return medianDurations
}

// getPercentile uses the nearest-rank method.
func getPercentile(durations []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(durations))[(len(durations)*percent+99)/100-1]
}

// readPeakMemoryMB returns the peak resident memory of the running process pid, or 0 if /proc is unavailable.
func readPeakMemoryMB(pid int) (megabytes float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, kilobytes, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(kilobytes, &megabytes)
	return megabytes / 1024
}
