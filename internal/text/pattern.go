package text

import (
	"regexp"
	"sync"
)

// NewLazyRegexp compiles a regular expression on first use, to keep start-up fast.
func NewLazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
