package secrets

import "strings"

// keywordIndex finds, in one pass, the rules whose keywords occur in a text. It is keyed by a keyword's first two
// bytes, which is much cheaper to build than an automaton.
type keywordIndex struct {
	bucketByPrefix [1 << 16]uint16
	buckets        [][]keyword
	ruleCount      int
}

type keyword struct {
	text      string
	ruleIndex int
}

func newKeywordIndex(rules []*rule) *keywordIndex {
	index := &keywordIndex{buckets: make([][]keyword, 1), ruleCount: len(rules)}
	for i, r := range rules {
		for _, word := range r.Keywords {
			word = toLowerASCII(word)
			bucket := &index.bucketByPrefix[getPrefixKey(word)]
			if *bucket == 0 {
				*bucket = uint16(len(index.buckets))
				index.buckets = append(index.buckets, nil)
			}
			index.buckets[*bucket] = append(index.buckets[*bucket], keyword{word, i})
		}
	}
	return index
}

// findCandidateRules marks each rule that has a keyword in the lower-case text.
func (index *keywordIndex) findCandidateRules(lower string) []bool {
	isCandidate := make([]bool, index.ruleCount)
	for ; len(lower) >= 2; lower = lower[1:] {
		for _, k := range index.buckets[index.bucketByPrefix[getPrefixKey(lower)]] {
			if !isCandidate[k.ruleIndex] && strings.HasPrefix(lower, k.text) {
				isCandidate[k.ruleIndex] = true
			}
		}
	}
	return isCandidate
}

func getPrefixKey(s string) uint16 { return uint16(s[0])<<8 | uint16(s[1]) }

// toLowerASCII preserves byte offsets, unlike strings.ToLower.
func toLowerASCII(s string) string {
	lower := []byte(s)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower)
}
