package secrets

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/conclave/conclave/internal/ascii"
)

// namePrefixPattern starts every gitleaks rule of the form "name = value". It does not affect whether the rule matches,
// but makes the search many times slower, so it is removed and applied to each match afterwards.
const (
	namePrefixPattern   = `[\w.-]{0,50}?`
	maxNamePrefixLength = 50
)

// A matcher returns the same matches as its regular expression, but runs it only at offsets where one of the
// pattern's literal prefixes occurs.
type matcher struct {
	prefixes         []string // lower case; empty if the pattern has no literal prefix
	maxNameExtension int
	prefilter        func() *prefilter
	anchored         func() *regexp.Regexp
	unanchored       func() *regexp.Regexp
}

func newMatcher(pattern string) *matcher {
	strippedPattern := strings.ReplaceAll(pattern, namePrefixPattern, "")
	tree := mustParseRegexp(strippedPattern)
	return &matcher{
		prefixes:         getRequiredPrefixes(tree),
		prefilter:        sync.OnceValue(func() *prefilter { return newPrefilter(tree) }),
		maxNameExtension: strings.Count(pattern, namePrefixPattern) * maxNamePrefixLength,
		anchored: sync.OnceValue(
			func() *regexp.Regexp { return regexp.MustCompile(`^(?s:.)(?:` + strippedPattern + `)`) },
		),
		unanchored: sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strippedPattern) }),
	}
}

// findAll returns the group offsets of each match, as the regexp package does.
func (m *matcher) findAll(text, lower string) [][]int {
	matches, ok := m.findAtPrefixes(text, lower)
	if !ok {
		matches = m.unanchored().FindAllStringSubmatchIndex(text, -1)
	}
	previousEnd := 0
	for _, match := range matches {
		limit := max(previousEnd, match[0]-m.maxNameExtension)
		for match[0] > limit && ascii.IsName(text[match[0]-1]) {
			match[0]--
		}
		previousEnd = match[1]
	}
	return matches
}

// regexpCost is the approximate cost per byte of a regular expression, relative to a prefilter.
const regexpCost = 64

// findAtPrefixes returns false once its failed attempts cost as much as one unanchored search, which keeps the time
// linear on repetitive input.
func (m *matcher) findAtPrefixes(text, lower string) (matches [][]int, ok bool) {
	if len(m.prefixes) == 0 {
		return nil, false
	}
	var starts []int
	for _, prefix := range m.prefixes {
		for offset := 0; ; offset++ {
			i := strings.Index(lower[offset:], prefix)
			if i < 0 {
				break
			}
			offset += i
			starts = append(starts, offset)
		}
	}
	slices.Sort(starts)

	budget, end := regexpCost*(len(text)+1024), 0
	reader := &contextReader{text: text}
	for _, start := range starts {
		if start < end {
			continue
		}
		if budget < 0 {
			return nil, false
		}
		mayMatch, byteCount := m.prefilter().canMatch(text[start:])
		budget -= byteCount
		if !mayMatch {
			continue
		}
		reader.offset, reader.started = start, false
		match := m.anchored().FindReaderSubmatchIndex(reader)
		if match == nil {
			budget -= regexpCost * (reader.offset - start)
			continue
		}
		for i, offset := range match {
			if offset >= 0 {
				match[i] = start + max(offset-1, 0)
			}
		}
		matches, end = append(matches, match), match[1]
	}
	return matches, true
}

// contextReader reads text from offset, after one byte of preceding context, so that a word boundary at offset is
// evaluated correctly.
type contextReader struct {
	text    string
	offset  int
	started bool
}

func (r *contextReader) ReadRune() (rune, int, error) {
	if !r.started {
		r.started = true
		if r.offset == 0 {
			return '\n', 1, nil
		}
		return rune(r.text[r.offset-1]), 1, nil
	}
	if r.offset == len(r.text) {
		return 0, 0, io.EOF
	}
	c, size := utf8.DecodeRuneInString(r.text[r.offset:])
	r.offset += size
	return c, size, nil
}
