package run

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Exhibit is a text under review. It is plain text, never Markdown. Secrets in
// it are masked, and in a governed run personal data has been replaced by placeholders.
type Exhibit struct {
	Name string `json:"name"`
	// Text is a prefix if IsTruncated. The client's LoadReviews loads the whole text.
	Text string `json:"text"`
	// Bytes is the length of the whole text, and Ref is its hash.
	Bytes int    `json:"bytes"`
	Ref   string `json:"ref"`
}

// IsTruncated reports whether Text is only a prefix.
func (e Exhibit) IsTruncated() bool { return len(e.Text) < e.Bytes }

// GetDisplayText returns Text with each control or invisible formatting character written as <U+XXXX>.
func (e Exhibit) GetDisplayText() string {
	const textPresentationSelector, emojiPresentationSelector = '\uFE0E', '\uFE0F'
	var display strings.Builder
	for _, r := range strings.ReplaceAll(e.Text, "\r\n", "\n") {
		// Joiners are part of ordinary spelling in Persian, in Indic scripts and in emoji.
		isOrdinary := r == '\n' || r == '\t' || unicode.Is(unicode.Join_Control, r) ||
			r == textPresentationSelector || r == emojiPresentationSelector
		if !isOrdinary && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp,
			unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			fmt.Fprintf(&display, "<%U>", r)
		} else {
			display.WriteRune(r)
		}
	}
	return display.String()
}

// WithoutReviewContent returns a copy without the briefs and exhibits of the
// open review and of the audit trail. They may hold an unreleased answer.
func (e Envelope) WithoutReviewContent() Envelope {
	if open := e.Review(); open != nil {
		wait, review := *e.WaitingFor, *open
		review.Brief, review.Summary, review.Subject, review.Exhibits = "", "", "", nil
		wait.Review, e.WaitingFor = &review, &wait
	}
	e.Audit = slices.Clone(e.Audit)
	for i := range e.Audit {
		e.Audit[i].Summary, e.Audit[i].Exhibits = "", nil
	}
	return e
}
