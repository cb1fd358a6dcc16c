package toolkit

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
)

// Rule is a check on source code. Site is what its tool passes to Check.
type Rule[Site any] struct {
	// ID is the rule of its findings. Declarations for different languages may share one.
	ID string
	// Keywords lists alternative conditions, one of which holds in any file where Check can report a finding. A tool
	// need not parse a file that meets no rule's conditions. A rule without Keywords may match any file.
	Keywords []Keywords
	// Languages is empty for a rule that applies to every language.
	Languages []syntax.Language
	Check     func(Site)
}

// Keywords is a condition on a file's lower-case content.
type Keywords struct {
	AnyOf []string
	// And is an optional second condition, which is evaluated only if the content has one of AnyOf.
	And func(code string) bool
}

// AppliesTo reports whether r checks files in language.
func (r Rule[Site]) AppliesTo(language syntax.Language) bool {
	return len(r.Languages) == 0 || slices.Contains(r.Languages, language)
}

// MayMatch reports whether the indexed file meets one of r's Keywords.
func (r Rule[Site]) MayMatch(index *KeywordIndex) bool {
	return len(r.Keywords) == 0 || slices.ContainsFunc(r.Keywords, func(k Keywords) bool {
		return slices.ContainsFunc(k.AnyOf, index.contains) && (k.And == nil || k.And(index.code))
	})
}

const trigramSlots = 1 << 15

// KeywordIndex is a trigram filter over a file, which rejects most keywords without a substring search.
type KeywordIndex struct {
	code     string
	trigrams [trigramSlots]bool
}

// SetContent indexes content, ignoring letter case.
func (x *KeywordIndex) SetContent(content string) {
	x.code = strings.ToLower(content)
	for i := range len(x.code) - 2 {
		x.trigrams[hashTrigram(x.code, i)] = true
	}
}

func (x *KeywordIndex) contains(keyword string) bool {
	for i := range len(keyword) - 2 {
		if !x.trigrams[hashTrigram(keyword, i)] {
			return false
		}
	}
	return strings.Contains(x.code, keyword)
}

func hashTrigram(s string, i int) int {
	return (int(s[i])<<10 ^ int(s[i+1])<<5 ^ int(s[i+2])) % trigramSlots
}
