package toolkit

import (
	"strings"
	"sync"
	"unicode"

	"github.com/conclave/conclave/internal/syntax"
)

// NameResolver maps names in a syntax tree back to the identifiers in the source. The script parser appends a numeric
// suffix to a name that shadows another.
type NameResolver struct{ getIdentifiers func() map[string]bool }

// NewNameResolver returns a resolver that tokenizes code lazily, at most once.
func NewNameResolver(code string) NameResolver {
	return NameResolver{sync.OnceValue(func() map[string]bool {
		identifiers := map[string]bool{}
		for word := range strings.FieldsFuncSeq(code, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_$#", r)
		}) {
			identifiers[word] = true
		}
		return identifiers
	})}
}

// ResolveName returns the longest identifier in the source that is name with zero or more trailing digits removed.
func (s NameResolver) ResolveName(name string) string {
	stem := strings.TrimRight(name, "0123456789")
	if stem == name || stem == "" {
		return name
	}
	for end := len(name); end >= len(stem); end-- {
		if s.getIdentifiers()[name[:end]] {
			return name[:end]
		}
	}
	return name
}

// ResolveFunctionName returns f.FullName with the identifiers used in the source.
func (s NameResolver) ResolveFunctionName(f syntax.Function) string {
	f.Name, f.Owner = s.ResolveName(f.Name), s.ResolveName(f.Owner)
	return f.FullName()
}
