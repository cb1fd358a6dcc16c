package normalize

import "strings"

func truncateText(text string, maxLength int) string { return text[:min(len(text), maxLength)] }

// getLineBreakLength returns the length of the LF or CRLF that text starts with, or 0.
func getLineBreakLength(text string) int {
	switch {
	case strings.HasPrefix(text, "\n"):
		return 1
	case strings.HasPrefix(text, "\r\n"):
		return 2
	}
	return 0
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }
