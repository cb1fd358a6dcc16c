package text

import "strings"

var plainShellWordPattern = NewLazyRegexp(`^[\w+./:@-][\w+./:@=-]*$`)

// QuoteShellWord returns word as one argument of a POSIX shell command.
func QuoteShellWord(word string) string {
	if plainShellWordPattern().MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
