package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/conclave/conclave/internal/memo"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

// strictnessLevel holds the thresholds for one value of config.severity.
type strictnessLevel struct {
	name                                    string
	minSeverity                             run.Severity
	maxComplexity, maxNesting, maxLineCount int
}

func parseStrictnessLevel(name string) (strictnessLevel, error) {
	for _, l := range []strictnessLevel{{"lenient", run.Medium, 30, 6, 200}, {"moderate", run.Medium, 20, 5, 150},
		{"strict", run.Low, 15, 4, 80}} {
		if strings.EqualFold(l.name, cmp.Or(name, "moderate")) {
			return l, nil
		}
	}
	return strictnessLevel{}, fmt.Errorf("%w: config.severity is %q; use lenient, moderate or strict",
		toolkit.ErrInvalidArguments, name)
}

type fileReview struct {
	FileResult
	// unconfirmedSource holds Python source that the built-in parser rejected, pending confirmation by python3.
	unconfirmedSource string
}

var reviewCache = memo.Cache[fileReview]{MaxBytes: 16 << 20, Size: func(r fileReview) int {
	return r.Size() + len(r.unconfirmedSource)
}}

func reviewFiles(ctx context.Context, env toolkit.Env, paths []string, severity string) ([]fileReview, error) {
	l, err := parseStrictnessLevel(severity)
	if err != nil {
		return nil, err
	}
	results, err := toolkit.InspectFiles(ctx, env, paths, func(d toolkit.Document) fileReview {
		switch {
		case d.ReadErr != nil:
			return newSkippedReview(d.Path, d.ReadErr.Error())
		case syntax.DetectLanguage(d.Path) == "" && !syntax.IsDataFile(d.Path):
			return addConflicts(newSkippedReview(d.Path, "unsupported language"), d)
		case syntax.IsVendored(d.Path):
			return addConflicts(newSkippedReview(d.Path, "vendored code"), d)
		case syntax.IsDataFile(d.Path):
			return reviewCache.Get(d.Path, d.Content, func() fileReview { return reviewData(d) })
		}
		return reviewCache.Get(l.name+":"+d.Path, d.Content, func() fileReview {
			return addConflicts(l.reviewSource(d), d)
		})
	})
	if err != nil {
		return nil, err
	}
	var unconfirmedIndexes []int
	var sources []string
	for i, result := range results {
		if result.unconfirmedSource != "" {
			unconfirmedIndexes, sources = append(unconfirmedIndexes, i), append(sources, result.unconfirmedSource)
		}
	}
	for i, accepted := range syntax.CompileWithPython(ctx, env.Environ, sources) {
		if accepted {
			results[unconfirmedIndexes[i]] = newSkippedReview(results[unconfirmedIndexes[i]].File,
				"valid for the installed python3, but uses syntax that cannot be analysed")
		}
	}
	return results, ctx.Err()
}

func newSkippedReview(path, reason string) fileReview {
	return fileReview{FileResult: FileResult{Summary{File: path}, toolkit.NewSkipReport(path, reason)}}
}

func (l strictnessLevel) reviewSource(d toolkit.Document) fileReview {
	file := syntax.Parse(d.Path, d.Content)
	r := fileReview{FileResult: FileResult{Summary: Summary{File: d.Path}}}
	switch {
	case file.Error != nil:
		return reportSyntaxError(d, file)
	case file.Generated:
		return newSkippedReview(d.Path, "generated code")
	case file.Tree == nil:
		return newSkippedReview(d.Path, file.Skipped)
	default:
		matches := applyRules(d, file, l)
		r.Findings = d.BuildFindings(slices.DeleteFunc(matches, func(m toolkit.Match) bool {
			return m.Severity.Rank() < l.minSeverity.Rank()
		}))
		r.Metrics = &Metrics{Lines: strings.Count(strings.TrimSuffix(d.Content, "\n"), "\n") + 1,
			Functions: len(file.Functions)}
		for _, f := range file.Functions {
			r.Metrics.MaxComplexity = max(r.Metrics.MaxComplexity, f.Complexity)
		}
	}
	r.Score = new(computeScore(r.Findings))
	return r
}

func reportSyntaxError(d toolkit.Document, file *syntax.File) fileReview {
	r := fileReview{FileResult: FileResult{Summary: Summary{File: d.Path}}}
	r.Findings = d.BuildFindings([]toolkit.Match{{
		Line: file.Error.Line, Rule: "syntax-error", Severity: run.Critical,
		Message: maskQuotedSecrets(file.Error.Message, d),
	}})
	switch {
	case len(r.Findings) == 0:
		return newSkippedReview(d.Path, "an ignored "+file.DescribeParseFailure())
	case syntax.IsSnippet(d.Path):
		r.Findings[0].Severity = run.Medium
		r.Skipped = toolkit.NewSkipReport(d.Path, "a snippet that does not parse").Skipped
	default:
		r.Score = new(computeScore(r.Findings))
	}
	if file.Language == syntax.Python {
		r.unconfirmedSource = d.Content
	}
	return r
}

// computeScore returns 100 minus a penalty for each finding, with a minimum of 0.
func computeScore(findings []run.Finding) int {
	penalty := map[run.Severity]int{run.Critical: 100, run.High: 20, run.Medium: 5, run.Low: 1}
	total := 100
	for _, f := range findings {
		total -= penalty[f.Severity]
	}
	return max(total, 0)
}

// maskQuotedSecrets masks the fragments of d's secrets in a parser's error message. secrets.Mask does not detect a
// secret that is tokenized or lacks its context.
func maskQuotedSecrets(message string, d toolkit.Document) string {
	const minWordLength = 4
	var secretValues []string
	for _, s := range secrets.Find(d.Path, d.Content) {
		secretValues = append(secretValues, d.Content[s.Start:s.End])
	}
	words := strings.FieldsFunc(message, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("\"'`\\", r)
	})
	for _, word := range words {
		overlapsWord := func(s string) bool { return strings.Contains(s, word) || strings.Contains(word, s) }
		if len(word) >= minWordLength && slices.ContainsFunc(secretValues, overlapsWord) {
			message = strings.ReplaceAll(message, word, "[secret]")
		}
	}
	return message
}
