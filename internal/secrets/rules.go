package secrets

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
)

// A rule has the fields of a rule in gitleaks' configuration file.
type rule struct {
	ID, Description string
	Regex, Path     string
	SecretGroup     int
	Entropy         float64
	Keywords        []string
	Allowlists      []*allowlist

	// accept is a final check of a match, for conditions that Regex cannot express.
	accept func(match, secret string) bool
	// isFileOnly marks a rule that applies only to files, and ignores the global allowlist.
	isFileOnly bool
	// find returns the ranges of secrets, given those that earlier rules found. It defaults to matching Regex.
	find func(text, lower string, found []Secret) [][]int
	// isFallback marks a rule with the lowest precedence, which keeps other rules' fingerprints stable.
	isFallback bool

	path    *patternList
	matcher func() *matcher
}

// An allowlist has the fields of an allowlist in gitleaks' configuration file.
type allowlist struct {
	Condition, RegexTarget    string
	Paths, Regexes, StopWords []string

	paths, regexes *patternList
	prefilter      func() *prefilter // for regexes, anywhere in a text
}

type ruleSet struct {
	rules                  []*rule
	keywords               *keywordIndex
	globalAllowlist        *allowlist
	allowComment           *patternList
	isRuleID, isContextual map[string]bool
	isFallback             map[string]bool
}

// getRuleSet parses gitleaks' embedded configuration directly, because gitleaks' loader compiles every pattern, which
// takes longer than most commands do.
var getRuleSet = sync.OnceValue(func() *ruleSet {
	var file struct {
		Allowlist *allowlist
		Rules     []*rule
	}
	if err := toml.Unmarshal([]byte(config.DefaultConfig), &file); err != nil {
		panic(fmt.Errorf("read the embedded gitleaks rules: %w", err))
	}
	set := &ruleSet{
		rules:           append(file.Rules, buildCustomRules()...),
		globalAllowlist: file.Allowlist,
		allowComment:    newPatternList("gitleaks:allow"),
		isRuleID:        map[string]bool{knownValueRuleID: true},
		isContextual:    map[string]bool{},
		isFallback:      map[string]bool{},
	}
	set.globalAllowlist.initPatterns()
	for _, r := range set.rules {
		set.isRuleID[r.ID], set.isContextual[r.ID], set.isFallback[r.ID] = true, r.isContextual(), r.isFallback
		r.path = newPatternList(r.Path)
		r.matcher = sync.OnceValue(func() *matcher { return newMatcher(r.getPattern()) })
		if r.Regex != "" {
			r.find = func(text, lower string, _ []Secret) [][]int { return r.matcher().findAll(text, lower) }
		}
		for _, a := range r.Allowlists {
			a.initPatterns()
		}
	}
	set.keywords = newKeywordIndex(set.rules)
	return set
})

// gitleaksTerminator is the pattern that most gitleaks rules require after a secret.
const gitleaksTerminator = `(?:[\x60'"\s;]|\\[nr]|$)`

// getPattern returns the rule's regex. A token with a distinctive prefix may also be followed by punctuation, as in a
// sentence, a call or a URL.
func (r *rule) getPattern() string {
	if r.isContextual() {
		return r.Regex
	}
	return strings.ReplaceAll(r.Regex, gitleaksTerminator, `(?:[\x60'"\s;.,:!?&*<>)\]}[:^ascii:]]|\\[nr]|$)`)
}

// isContextual reports whether the rule's secrets have no distinctive prefix.
func (r *rule) isContextual() bool {
	switch r.ID {
	case "vault-service-token", "sourcegraph-access-token", "square-access-token",
		"facebook-access-token", "facebook-page-access-token":
		return true // These also match method names, commit hashes and base64.
	}
	return strings.Contains(r.Regex, namePrefixPattern)
}

// getSecretRange selects the secret's range from the group offsets in match, as gitleaks does.
func (r *rule) getSecretRange(match []int) (start, end int) {
	if r.SecretGroup > 0 {
		return match[2*r.SecretGroup], match[2*r.SecretGroup+1]
	}
	for i := 2; i < len(match); i += 2 {
		if match[i] < match[i+1] {
			return match[i], match[i+1]
		}
	}
	return match[0], match[1]
}

// capturesFragment reports whether the rule's group captures only part of the secret, in which case the whole match
// must be masked.
func (r *rule) capturesFragment() bool {
	return r.ID == "microsoft-teams-webhook" || r.ID == "jwt-base64"
}

// findByPath applies the rules that match only on path.
func (set *ruleSet) findByPath(path string) []Secret {
	var found []Secret
	for _, r := range set.rules {
		if r.find == nil && r.path.match(path) {
			found = append(found, Secret{Rule: r.ID, Description: r.Description})
		}
	}
	return found
}

func (a *allowlist) initPatterns() {
	a.paths, a.regexes = newPatternList(a.Paths...), newPatternList(a.Regexes...)
	a.prefilter = sync.OnceValue(func() *prefilter {
		return newPrefilter(mustParseRegexp(`(?s:.*)(?:(?:` + strings.Join(a.Regexes, ")|(?:") + `))`))
	})
}

func (a *allowlist) matchesPath(path string) bool {
	return path != "" && a.paths.match(path)
}

func (a *allowlist) hasStopWord(secret string) bool {
	lower := strings.ToLower(secret)
	return slices.ContainsFunc(a.StopWords, func(word string) bool { return strings.Contains(lower, word) })
}

// patternList is a list of regular expressions that is compiled on first use.
type patternList struct {
	compiled func() []*regexp.Regexp
}

func newPatternList(sources ...string) *patternList {
	return &patternList{sync.OnceValue(func() (all []*regexp.Regexp) {
		for _, source := range sources {
			all = append(all, regexp.MustCompile(source))
		}
		return all
	})}
}

func (p *patternList) match(s string) bool {
	return slices.ContainsFunc(p.compiled(), func(re *regexp.Regexp) bool { return re.MatchString(s) })
}
