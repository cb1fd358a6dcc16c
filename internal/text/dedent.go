package text

import "strings"

// Dedent splits content into lines, and removes leading and trailing blank lines and the common indentation.
func Dedent(content string) []string {
	lines := strings.Split(strings.TrimRight(strings.ReplaceAll(content, "\r\n", "\n"), " \t\n"), "\n")
	for len(lines) > 0 && strings.TrimSpace(lines[0]) == "" {
		lines = lines[1:]
	}
	commonIndent := len(content)
	for _, line := range lines {
		if strings.TrimSpace(line) != "" {
			commonIndent = min(commonIndent, len(line)-len(strings.TrimLeft(line, " \t")))
		}
	}
	for i, line := range lines {
		lines[i] = line[min(commonIndent, len(line)):]
	}
	return lines
}
