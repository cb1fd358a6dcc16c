package secrets

import (
	"math"
	"slices"
	"strings"
)

// A scan applies the rules to one text, without decoding it.
type scan struct {
	path, text string
	newlines   []int
	// lineMatchCache avoids matching a long line once for each of its secrets.
	lineMatchCache map[lineMatchKey]bool
}

type lineMatchKey struct {
	patterns    *patternList
	first, last int
}

type candidate struct {
	match, secret string
	start, end    int
}

func newScan(path, text string) *scan { return &scan{path: path, text: text} }

func (s *scan) findSecrets(set *ruleSet) []Secret {
	var found []Secret
	lower := toLowerASCII(s.text)
	for i, isCandidate := range set.keywords.findCandidateRules(lower) {
		r := set.rules[i]
		if !isCandidate || r.find == nil || r.isFileOnly && s.path == "" || r.Path != "" && !r.path.match(s.path) {
			continue
		}
		for _, match := range r.find(s.text, lower, found) {
			start, end := r.getSecretRange(match)
			c := candidate{strings.Trim(s.text[match[0]:match[1]], "\n"), s.text[start:end], start, end}
			if !s.isSecret(r, c) || !r.isFileOnly && s.isAllowlisted(set.globalAllowlist, c) {
				continue
			}
			if r.capturesFragment() {
				start, end = match[0], match[0]+len(strings.TrimSpace(c.match))
			}
			found = append(found, Secret{r.ID, r.Description, start, end})
		}
	}
	return found
}

func (s *scan) isSecret(r *rule, c candidate) bool {
	switch {
	case r.Entropy > 0 && computeEntropy(c.secret) <= r.Entropy,
		r.accept != nil && !r.accept(c.match, c.secret),
		r.ID == "private-key" && s.path == "" && !HasKeyMaterial(c.secret):
		return false
	}
	return !slices.ContainsFunc(r.Allowlists, func(a *allowlist) bool { return s.isAllowlisted(a, c) })
}

func (s *scan) isAllowlisted(a *allowlist, c candidate) bool {
	if a.Condition == "AND" {
		return (len(a.Paths) == 0 || a.matchesPath(s.path)) &&
			(len(a.StopWords) == 0 || a.hasStopWord(c.secret)) &&
			(len(a.Regexes) == 0 || s.matchesTarget(a, c))
	}
	return a.hasStopWord(c.secret) || s.matchesTarget(a, c) || a.matchesPath(s.path)
}

func (s *scan) matchesTarget(a *allowlist, c candidate) bool {
	switch a.RegexTarget {
	case "match":
		mayMatch, _ := a.prefilter().canMatch(c.match)
		return mayMatch && a.regexes.match(c.match)
	case "line":
		// Line allowlists apply only to files.
		return s.path != "" && s.matchesLines(a.regexes, c.start, c.end)
	}
	return a.regexes.match(c.secret)
}

// matchesLines reports whether p matches the lines that contain text[start:end].
func (s *scan) matchesLines(p *patternList, start, end int) bool {
	if s.newlines == nil {
		s.newlines, s.lineMatchCache = []int{-1}, map[lineMatchKey]bool{}
		for i := range len(s.text) {
			if s.text[i] == '\n' {
				s.newlines = append(s.newlines, i)
			}
		}
		s.newlines = append(s.newlines, len(s.text))
	}
	cacheKey := lineMatchKey{patterns: p}
	cacheKey.first, _ = slices.BinarySearch(s.newlines, start)
	cacheKey.last, _ = slices.BinarySearch(s.newlines, end)
	isMatch, isCached := s.lineMatchCache[cacheKey]
	if !isCached {
		isMatch = p.match(s.text[s.newlines[cacheKey.first-1]+1 : s.newlines[cacheKey.last]])
		s.lineMatchCache[cacheKey] = isMatch
	}
	return isMatch
}

// computeEntropy returns the Shannon entropy of s, in bits per byte.
func computeEntropy(s string) (bits float64) {
	var counts [256]int
	for i := range len(s) {
		counts[s[i]]++
	}
	for _, count := range counts {
		if count > 0 {
			frequency := float64(count) / float64(len(s))
			bits -= frequency * math.Log2(frequency)
		}
	}
	return bits
}
