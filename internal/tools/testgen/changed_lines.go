package testgen

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/checks/coverage"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// ChangedCoverage is the coverage of the executable lines that were added or changed since the base.
type ChangedCoverage struct {
	// Coverage is a percentage, or null if no executable line changed.
	Coverage *float64 `json:"coverage"`
	coverage.Counts
	Uncovered []UncoveredLines `json:"uncovered"`
	// Unmeasured lists the files with changed executable lines that are in a language which no report has.
	Unmeasured []string `json:"unmeasured,omitempty"`
}

// UncoveredLines lists the changed lines of one file that no test ran.
type UncoveredLines struct {
	File string `json:"file"`
	// Lines has the form "3-5,9".
	Lines string `json:"lines"`
}

// listChangedLines returns the changed lines of those of files that need coverage, or nil without a base.
func listChangedLines(env toolkit.Env, files []string) (map[string][]int, error) {
	if env.Checks.ListChangedLines == nil {
		return nil, nil
	}
	isExempt := env.Checks.NewCoverageExemptionMatcher()
	return env.Checks.ListChangedLines(func(file string) bool {
		_, isListed := slices.BinarySearch(files, file)
		return isListed && !isExempt(file)
	})
}

// computeChangedCoverage counts a changed file that profile lacks as uncovered if its language was measured.
// Otherwise a change could raise its own figure by omitting a file from the report.
func computeChangedCoverage(env toolkit.Env, changedLines map[string][]int, profile coverage.Profile,
	measuredLanguages map[string]bool) *ChangedCoverage {
	result := &ChangedCoverage{Uncovered: []UncoveredLines{}}
	// A directory such as tools holds product code if the tests run any of its files in the same language.
	getGroupKey := func(file string) string { return getTopLevelDirectory(file) + "/" + getLanguageKey(file) }
	testedGroups := map[string]bool{}
	for file, blocks := range profile {
		if isInScriptDirectory(file) && blocks.CountStatements().Covered > 0 {
			testedGroups[getGroupKey(file)] = true
		}
	}
	for _, file := range slices.Sorted(maps.Keys(changedLines)) {
		blocks, lines := profile[file], changedLines[file]
		isMeasured := measuredLanguages[getLanguageKey(file)]
		if blocks == nil && isProductCode(file) && (isExpectedInReport(file) || testedGroups[getGroupKey(file)]) {
			blocks = estimateUncoveredFile(env, file)
		}
		if !isMeasured {
			if len(blocks.SelectLines(lines)) > 0 {
				result.Unmeasured = append(result.Unmeasured, file)
			}
			continue
		}
		// A Go block spans the comments and closing braces between its statements.
		if syntax.DetectLanguage(file) == syntax.Go {
			content, _ := env.Read(file) // An unreadable file fails the tests.
			source := syntax.SplitLines(content)
			lines = slices.DeleteFunc(lines, func(line int) bool { return !isCodeLine(source.Line(line)) })
		}
		var uncovered []int
		for line, isCovered := range blocks.SelectLines(lines) {
			result.Add(1, isCovered)
			if !isCovered {
				uncovered = append(uncovered, line)
			}
		}
		if len(uncovered) > 0 {
			result.Uncovered = append(result.Uncovered, UncoveredLines{file, formatLineRanges(uncovered)})
		}
	}
	result.Coverage = getPercentOrNil(result.Counts)
	return result
}

func collectLanguageKeys(profile coverage.Profile) map[string]bool {
	keys := map[string]bool{}
	for file := range profile {
		keys[getLanguageKey(file)] = true
	}
	return keys
}

func formatLineRanges(lines []int) string {
	slices.Sort(lines)
	var ranges []string
	for len(lines) > 0 {
		length := 1
		for length < len(lines) && lines[length] == lines[0]+length {
			length++
		}
		if length == 1 {
			ranges = append(ranges, strconv.Itoa(lines[0]))
		} else {
			ranges = append(ranges, fmt.Sprintf("%d-%d", lines[0], lines[length-1]))
		}
		lines = lines[length:]
	}
	return strings.Join(ranges, ",")
}
