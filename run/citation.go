package run

import (
	"cmp"
	"fmt"
	"strings"
)

// CitationStatus is the outcome of looking for a citation's quote.
type CitationStatus string

// Citation statuses. Found says only that the quote is in the file, not that it supports the claim.
const (
	CitationFound   CitationStatus = "found"
	CitationMissing CitationStatus = "missing"
)

// Citation is a quote that a participant attributed to a file. Code sets Status and the lines.
type Citation struct {
	Who   string `json:"who,omitempty"`
	Stage string `json:"stage,omitempty"`
	Path  string `json:"path"`
	// Quote is truncated if it is long.
	Quote  string         `json:"quote"`
	Status CitationStatus `json:"status"`
	// Line and EndLine are those of the first occurrence, or 0 if the quote is missing.
	Line    int `json:"line,omitempty"`
	EndLine int `json:"endLine,omitempty"`
}

// FormatLocation returns "PATH", "PATH:LINE" or "PATH:LINE-ENDLINE".
func (c Citation) FormatLocation() string {
	switch {
	case c.EndLine > c.Line:
		return fmt.Sprintf("%s:%d-%d", c.Path, c.Line, c.EndLine)
	case c.Line > 0:
		return fmt.Sprintf("%s:%d", c.Path, c.Line)
	}
	return c.Path
}

// ToolCall describes a model's call of a repository tool. It does not hold the result.
type ToolCall struct {
	Name string `json:"name"`
	// Target is the path, pattern or glob, such as "main.go:10-40".
	Target      string `json:"target,omitempty"`
	ResultBytes int    `json:"resultBytes"`
	// Error is set if the call was invalid or repeated, and so returned no content.
	Error string `json:"error,omitempty"`
}

// String returns the name and the target.
func (c ToolCall) String() string { return strings.TrimSpace(c.Name + " " + c.Target) }

// CountMissingCitations returns the number of citations whose quote was not found.
func (e Envelope) CountMissingCitations() (count int) {
	for _, citation := range e.Citations {
		if citation.Status != CitationFound {
			count++
		}
	}
	return count
}

// CompareCitations orders missing citations first, and then by location.
func CompareCitations(a, b Citation) int {
	return cmp.Or(cmp.Compare(b.Status, a.Status), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line),
		cmp.Compare(a.Quote, b.Quote))
}
