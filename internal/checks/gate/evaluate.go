package gate

import (
	"path"
	"slices"

	"github.com/conclave/conclave/internal/checks/checkenv"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// Rules that the gate treats specially.
const (
	syntaxErrorRule = "syntax-error"
	conflictRule    = "conflict-marker"
	importCycleRule = "import-cycle"
	notScannedRule  = "not-scanned"
)

// Policy configures EvaluateFindings.
type Policy struct {
	config.Checks
	// Advisory makes every finding non-blocking.
	Advisory bool
	// Cycles lists the modules of each import cycle that the findings report.
	Cycles [][]string
}

// Verdict is the result of evaluating one step's findings.
type Verdict struct {
	// Findings are those that were not baselined, excluded or preexisting, ordered by SortFindings.
	Findings                      []run.Finding
	Blocking, Baselined, Excluded int
	// Preexisting counts the findings in files that have not changed since the base.
	Preexisting int
}

// EvaluateFindings marks the blocking findings, and counts the excluded, baselined and preexisting ones.
func (t *Target) EvaluateFindings(findings []run.Finding, policy Policy) (verdict Verdict, err error) {
	if len(findings) == 0 {
		return verdict, nil
	}
	baseline, err := t.loadBaseline()
	if err != nil {
		return verdict, err
	}
	e := evaluator{target: t, policy: policy, diffs: map[string]*fileDiff{}}
	if e.changes, err = t.getChanges(); err != nil {
		return verdict, err
	}
	isExcluded := checkenv.NewExcludeMatcher(policy.Exclude)
	for _, finding := range findings {
		switch {
		case isExcluded(finding.File):
			verdict.Excluded++
		case baseline[finding.Fingerprint]:
			verdict.Baselined++
		case e.isPreexisting(finding):
			verdict.Preexisting++
		default:
			if finding.Blocking, err = e.isBlocking(finding); err != nil {
				return verdict, err
			}
			verdict.Findings = append(verdict.Findings, finding)
			if finding.Blocking {
				verdict.Blocking++
			}
		}
	}
	verdict.Findings = run.SortFindings(verdict.Findings)
	return verdict, nil
}

type evaluator struct {
	target *Target
	policy Policy
	// changes is nil if every line counts as changed.
	changes map[string]run.Change
	diffs   map[string]*fileDiff
}

// isPreexisting reports whether finding is outside scope.Files and cannot be caused by the changes since the base.
func (e evaluator) isPreexisting(finding run.Finding) bool {
	if !e.target.hasBase() || finding.Commit != "" || slices.Contains(e.target.scope.Files, finding.File) {
		return false
	}
	if _, isChanged := e.changes[finding.File]; isChanged {
		return false
	}
	return finding.Rule != importCycleRule || !e.mayAffectCycle(finding.File)
}

// resolutionConfigPattern matches the config files that affect import resolution.
var resolutionConfigPattern = text.NewLazyRegexp(
	`^(go\.(mod|work)|package\.json|[tj]sconfig.*\.json|pyproject\.toml|setup\.py)$`,
)

// mayAffectCycle reports whether the change touches the cycle that is reported in file.
// A cycle is reported at one of its imports, which need not be the new one.
func (e evaluator) mayAffectCycle(file string) bool {
	isMember := func(members []string, file string) bool {
		if syntax.DetectLanguage(file) == syntax.Go {
			file = path.Dir(file)
		}
		return slices.Contains(members, file)
	}
	index := slices.IndexFunc(e.policy.Cycles, func(members []string) bool { return isMember(members, file) })
	if index < 0 {
		return true
	}
	for changed := range e.changes {
		if isMember(e.policy.Cycles[index], changed) || resolutionConfigPattern().MatchString(path.Base(changed)) {
			return true
		}
	}
	return false
}

func (e evaluator) isBlocking(finding run.Finding) (bool, error) {
	change, isChanged := e.changes[finding.File]
	isMerge := len(change.MergeParents) > 0
	// Conflict markers block during a merge, even if they were classified as a documentation sample.
	isMergeConflict := isMerge && finding.Rule == conflictRule
	switch {
	case e.policy.Advisory || finding.Severity.Rank() < e.policy.GetBlockingSeverity().Rank() && !isMergeConflict:
		return false, nil
	case e.changes == nil || finding.Commit != "" || finding.Rule == importCycleRule:
		return true, nil
	case !isChanged:
		return finding.Severity == run.Critical, nil
	}
	// A data file that already failed to parse is assumed to use a non-standard dialect.
	mayInheritError := finding.Rule == syntaxErrorRule && (isMerge || syntax.IsDataFile(finding.File))
	if finding.Severity == run.Critical && !isMerge && !mayInheritError {
		return true, nil
	}
	diff, err := e.getDiff(change)
	if err != nil {
		return false, err
	}
	if mayInheritError {
		return !inheritsSyntaxError(finding.File, diff), nil
	}
	return diff.isEdited(finding.Line, max(finding.Line, finding.EndLine)), nil
}

// inheritsSyntaxError reports whether a parent version fails with the same error.
func inheritsSyntaxError(file string, diff *fileDiff) bool {
	current := syntax.FindSyntaxError(file, diff.content)
	return current != nil && slices.ContainsFunc(diff.parents, func(parent string) bool {
		parentError := syntax.FindSyntaxError(file, parent)
		return parentError != nil && parentError.Message == current.Message
	})
}

func (e evaluator) getDiff(change run.Change) (*fileDiff, error) {
	if diff, ok := e.diffs[change.Path]; ok {
		return diff, nil
	}
	diff, err := e.target.readDiff(change)
	if err == nil {
		e.diffs[change.Path] = diff
	}
	return diff, err
}
