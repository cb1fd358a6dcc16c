package security

import (
	"context"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/memo"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

// Scan results are cached by file content and by file metadata.
var (
	contentCache  = memo.Cache[toolkit.Report]{MaxBytes: 16 << 20, Size: toolkit.Report.Size}
	metadataCache = memo.Cache[Result]{MaxBytes: 16 << 20, Size: Result.Size}
)

func scanPaths(ctx context.Context, env toolkit.Env, paths []string) (Result, error) {
	files, err := toolkit.InspectChangedFiles(ctx, env, paths, &metadataCache, func(d toolkit.Document) Result {
		if d.ReadErr != nil {
			return scanUndecoded(env, d)
		}
		return Result{Scanned: 1, Report: contentCache.Get(d.Path, d.Content, func() toolkit.Report {
			return scanText(d)
		})}
	})
	if err != nil {
		return Result{}, err
	}
	var total Result
	reports := make([]toolkit.Report, len(files))
	for i, file := range files {
		total.Scanned, reports[i] = total.Scanned+file.Scanned, file.Report
	}
	total.Report = toolkit.MergeReports(reports...)
	return total, nil
}

func scanText(d toolkit.Document) (report toolkit.Report) {
	matches, skipReason := findCodeMatches(d, codeRules)
	if skipReason != "" {
		report = toolkit.NewSkipReport(d.Path, "scanned for secrets only: "+skipReason)
	}
	report.Findings = d.BuildFindings(downgradeWaivedMatches(d, append(matches, findSecretMatches(d)...)))
	return report
}

func findSecretMatches(d toolkit.Document) []toolkit.Match {
	found := secrets.Find(d.Path, d.Content)
	if len(found) == 0 {
		return nil
	}
	var matches []toolkit.Match
	file := fileContext{Document: d, category: categorizeFile(d.Path), secretCount: len(found)}
	line, offset := 1, 0
	for _, s := range found {
		line, offset = line+strings.Count(d.Content[offset:s.Start], "\n"), s.Start
		secret := newSecretMatch(file, s)
		severity, messageSuffix := run.Critical, ". Move it out of the code, and revoke it if it was ever shared."
		classifier := classifySecret(secret)
		if classifier != "" {
			severity, messageSuffix = run.Medium,
				". Nothing shows that it is live; if it is, move it out and revoke it."
		}
		matches = append(matches, toolkit.Match{
			Line: line, EndLine: line + strings.Count(strings.TrimRight(secret.value, "\n"), "\n"),
			Rule: "secret/" + s.Rule, Severity: severity, Identity: secret.value, Classifier: classifier,
			Message: "A secret is written here (" + s.Rule + ")" + messageSuffix,
		})
	}
	return matches
}

// findCodeMatches applies the rules that need a syntax tree. skipReason is non-empty if they could not be applied.
func findCodeMatches(d toolkit.Document, rules []codeRule) (matches []toolkit.Match, skipReason string) {
	language := syntax.DetectLanguage(d.Path)
	_, hasAdapter := adapters[language]
	rules = slices.DeleteFunc(slices.Clone(rules), func(r codeRule) bool { return !r.AppliesTo(language) })
	switch {
	case syntax.IsUnsupportedCode(d.Path), language != "" && !hasAdapter:
		return nil, "unsupported language"
	case language == "":
		return nil, ""
	case syntax.IsVendored(d.Path):
		return nil, "vendored code"
	case !mayMatchRules(rules, d.Content):
		return nil, ""
	}
	file := syntax.Parse(d.Path, d.Content)
	switch {
	case file.Generated:
		return nil, "generated code"
	case file.Tree == nil:
		return nil, file.DescribeParseFailure()
	}
	return analyzeTaint(d, file, rules), ""
}
