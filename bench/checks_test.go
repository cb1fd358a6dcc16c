package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// BenchmarkPreCommit stages ten TypeScript files with uncached content for each sample.
func BenchmarkPreCommit(b *testing.B) {
	const files = 10
	p, revision := newProject(b), 0
	check := func() time.Duration {
		revision++
		for i := range files {
			p.WriteFile(
				fmt.Sprintf("staged/file%d.ts", i),
				fmt.Sprintf("%s\n// Edition %d.\n", p.sources[i*len(p.sources)/files], revision),
			)
		}
		p.runGit("add", "--force", "staged")
		return measureDuration(func() { p.runCheck("check", "pre-commit") })
	}
	check()

	elapsed := measureMedians(21, check, func() time.Duration {
		return measureDuration(func() { p.runGitleaks("git", "--pre-commit", "--staged") })
	})
	cold := measureMedians(5, func() time.Duration {
		p.Run("stop").RequireSuccess()
		return check()
	})

	recordRatio(b, "warm", elapsed[0], elapsed[1], "gitleaks", 1.5)
	recordRatio(b, "cold", cold[0], elapsed[1], "gitleaks", noTarget)
}

func BenchmarkSecurityScan(b *testing.B) {
	p := newProject(b)
	var conclaveOutput, gitleaksOutput string
	scan := func() time.Duration {
		return measureDuration(func() { conclaveOutput = p.runCheck("tool", "security-scanner", "scan_project") })
	}

	elapsed := measureMedians(5, func() time.Duration {
		p.resetEngineCache()
		return scan()
	}, scan, func() time.Duration {
		return measureDuration(
			func() { gitleaksOutput = p.runGitleaks("dir", ".", "--report-format", "json", "--report-path", "-") },
		)
	})

	recordRatio(b, "first", elapsed[0], elapsed[2], "gitleaks", 0.5)
	recordRatio(b, "unchanged", elapsed[1], elapsed[2], "gitleaks", noTarget)
	found := map[string]bool{}
	for _, finding := range gjson.Get(conclaveOutput, "findings").Array() {
		found[finding.Get("file").Str+":"+finding.Get("line").Raw] = true
	}
	leaks := gjson.Parse(gitleaksOutput).Array()
	require.NotEmpty(b, leaks)
	for _, leak := range leaks {
		if location := leak.Get("File").Str + ":" + leak.Get("StartLine").Raw; !found[location] {
			b.Errorf("the scan missed gitleaks finding %s at %s", leak.Get("RuleID").Str, location)
		}
	}
}

// BenchmarkPreMerge checks the whole project without running its tests, with an empty analysis cache.
func BenchmarkPreMerge(b *testing.B) {
	// The target is a quarter of the 2.7 s that @j0kz/orchestrator-mcp took where `gitleaks dir` took 1.04 s.
	const target = 0.65
	p := newProject(b)
	elapsed := measureMedians(5, func() time.Duration {
		p.resetEngineCache()
		return measureDuration(func() { p.runCheck("check", "pre-merge", "--min-coverage", "0") })
	}, func() time.Duration { return measureDuration(func() { p.runGitleaks("dir", ".") }) })
	recordRatio(b, "", elapsed[0], elapsed[1], "gitleaks", target)
}
