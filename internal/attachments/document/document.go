// Package document extracts the text of PDF and DOCX files.
package document

import (
	"errors"
	"strings"
)

// ErrNoText reports a document that has no extractable text.
var ErrNoText = errors.New("the document has no extractable text")

// ErrTextTooLarge reports a document whose text exceeds maxBytes.
var ErrTextTooLarge = errors.New("the extracted text exceeds the size limit")

// Content is what was extracted from a document.
type Content struct {
	Text string
	// Omissions describes each kind of content that Text lacks.
	Omissions []string
}

// limitedBuilder discards writes after it exceeds maxBytes, so that a small file cannot expand without bound.
type limitedBuilder struct {
	builder  strings.Builder
	maxBytes int
}

func (b *limitedBuilder) write(parts ...string) {
	for _, part := range parts {
		if !b.isOverLimit() {
			b.builder.WriteString(part)
		}
	}
}

func (b *limitedBuilder) isOverLimit() bool { return b.builder.Len() > b.maxBytes }
