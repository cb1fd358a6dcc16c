package security

import "github.com/conclave/conclave/internal/tools/toolkit"

// RunEachRule runs each code rule alone, so that no other rule's keywords pass the prefilter for it.
func RunEachRule(d toolkit.Document, usePrefilter bool) (matches []toolkit.Match) {
	for _, r := range codeRules {
		if !usePrefilter {
			r.Keywords = nil
		}
		found, _ := findCodeMatches(d, []codeRule{r})
		matches = append(matches, found...)
	}
	return matches
}
