package run

import (
	"cmp"
	"slices"
	"strings"
)

// SortFindings orders blocking findings first and new suppressions second, then by file and line.
// It removes duplicates.
func SortFindings(findings []Finding) []Finding {
	getSortRank := func(f Finding) int {
		switch {
		case f.Blocking:
			return 0
		case f.IsSuppression():
			return 1
		}
		return 2
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(getSortRank(a)-getSortRank(b), strings.Compare(a.File, b.File), a.Line-b.Line,
			strings.Compare(a.Rule, b.Rule), strings.Compare(a.Fingerprint, b.Fingerprint),
			strings.Compare(a.Message, b.Message))
	})
	return slices.Compact(findings)
}
