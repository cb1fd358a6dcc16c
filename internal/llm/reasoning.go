package llm

import (
	"slices"
	"strings"
)

// reasoningTags are the tags that delimit inline reasoning in a reply.
var reasoningTags = [...]struct{ open, close string }{
	{"<think>", "</think>"}, {"<thinking>", "</thinking>"}, {"<thought>", "</thought>"},
}

// skipReasoningBlock returns the text after the reasoning block at the start of s, if there is one. rest is empty if
// the block is unterminated.
func skipReasoningBlock(s string) (rest string, found bool) {
	for _, tag := range reasoningTags {
		if strings.HasPrefix(s, tag.open) {
			_, rest, _ = strings.Cut(s, tag.close)
			return rest, true
		}
	}
	return s, false
}

// extractAnswer removes the reasoning that precedes an answer. Some chat templates open
// the block themselves, so that only its closing tag is seen. That tag is kept where
// the answer may be quoting it, as when one of prompts has it.
func extractAnswer(reply string, prompts ...string) string {
	tag := reasoningTags[0]
	before, after, isClosed := strings.Cut(reply, tag.close)
	isQuoted := isClosed && (isInsideSentence(before, after) || strings.Contains(before, tag.open) ||
		slices.ContainsFunc(prompts, func(prompt string) bool { return strings.Contains(prompt, tag.close) }))
	if isClosed && !isQuoted {
		reply = after
	}
	return skipLeadingReasoning(reply)
}

// isInsideSentence reports whether the tag between before and after is in quotes or brackets, or is a word of a
// sentence.
func isInsideSentence(before, after string) bool {
	// An unclosed backtick starts a code span or a fenced block.
	if strings.Count(before, "`")%2 == 1 && strings.Contains(after, "`") && !strings.HasPrefix(after, "\n\n") {
		return true
	}
	for _, pair := range []string{`""`, "''", "()", "[]"} {
		if strings.HasSuffix(before, pair[:1]) && strings.HasPrefix(after, pair[1:]) {
			return true
		}
	}
	words := strings.TrimRight(before, " ")
	isSentenceOpen := words != "" && strings.TrimRight(words, ".!?。\n") == words
	return words != before && isSentenceOpen && !strings.HasPrefix(strings.TrimLeft(after, " "), "\n\n")
}

// skipLeadingReasoning removes leading reasoning blocks. Later tags are preserved, because the answer may refer to
// them.
func skipLeadingReasoning(reply string) string {
	for found := true; found; {
		reply, found = skipReasoningBlock(strings.TrimSpace(reply))
	}
	return reply
}

// reasoningFilter removes leading reasoning blocks from a streamed reply.
type reasoningFilter struct {
	offset     int    // bytes already processed
	closingTag string // the tag that ends the current block
	isInAnswer bool
}

// getAnswerDelta takes the reply received so far, and returns the answer text added since the last call.
func (f *reasoningFilter) getAnswerDelta(reply string) string {
	for !f.isInAnswer {
		if f.closingTag != "" {
			_, after, closed := strings.Cut(reply[f.offset:], f.closingTag)
			if !closed {
				f.offset = max(f.offset, len(reply)-len(f.closingTag))
				return ""
			}
			f.offset, f.closingTag = len(reply)-len(after), ""
		}
		rest := strings.TrimLeft(reply[f.offset:], " \t\r\n")
		f.offset = len(reply) - len(rest)
		for _, tag := range reasoningTags {
			if strings.HasPrefix(rest, tag.open) {
				f.closingTag = tag.close
			} else if strings.HasPrefix(tag.open, rest) {
				return "" // rest may be an incomplete opening tag.
			}
		}
		f.isInAnswer = f.closingTag == ""
	}
	delta := reply[f.offset:]
	f.offset = len(reply)
	return delta
}
