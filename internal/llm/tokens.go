package llm

import (
	"unicode/utf8"

	"github.com/conclave/conclave/internal/memo"
)

// EstimateTokens returns the expected token count of s, without a tokenizer.
func EstimateTokens(s string) int {
	const weightPerToken = 100
	var estimator tokenEstimator
	total := 0
	for _, r := range s {
		total += estimator.getWeight(r)
		estimator.previous = r
	}
	return (total + weightPerToken - 1) / weightPerToken
}

var sharedTokenCounts = memo.Cache[int]{MaxBytes: 64 << 10, Size: func(int) int { return 0 }}

// estimateSharedTokens is EstimateTokens for a text that every call of a run sends. Hashing it is many times faster.
func estimateSharedTokens(shared string) int {
	return sharedTokenCounts.Get("", shared, func() int { return EstimateTokens(shared) })
}

// GetTokenBound returns the input tokens to reserve for a prompt of estimatedTokens.
// The margin covers less efficient tokenizers, and the constant covers the chat template.
func GetTokenBound(estimatedTokens int) int {
	const framingTokens = 512
	return estimatedTokens*3/2 + framingTokens
}

type tokenEstimator struct {
	previous rune
	// wordLength and consonantCount count the ASCII letters and the consecutive consonants that end at previous.
	wordLength, consonantCount int
}

// getWeight returns the cost of r in hundredths of a token.
func (e *tokenEstimator) getWeight(r rune) int {
	switch {
	case isLetter(r):
		return e.getLetterWeight(r)
	case r >= 0x10000: // emoji and rare ideographs
		return 220
	case r >= 0x900: // Indic scripts, Thai, CJK and symbols
		return 90
	case r >= 0x400 && r < 0x530: // Cyrillic
		return 45
	case r >= 0x250: // Greek, Hebrew and Arabic
		return 70
	case r >= utf8.RuneSelf: // An accented letter tends to split its word.
		return 100
	case isDigit(r) && isDigit(e.previous):
		return 35
	case isDigit(r) && e.previous == ' ': // A space does not join a number.
		return 170
	case isDigit(r):
		return 110
	case r == ' ' || r == e.previous: // A space joins the next word, and repeats merge.
		return 5
	}
	return 65
}

// getLetterWeight is high for letter sequences that are not words, such as base64.
func (e *tokenEstimator) getLetterWeight(r rune) int {
	if !isLetter(e.previous) || isUpper(r) && !isUpper(e.previous) {
		e.wordLength, e.consonantCount = 0, 0
	}
	e.wordLength++
	e.consonantCount++
	switch r | 0x20 { // Lower case.
	case 'a', 'e', 'i', 'o', 'u', 'y':
		e.consonantCount = 0
	}
	switch {
	case e.wordLength == 1 && (isLetter(e.previous) || isDigit(e.previous)):
		return 95
	case e.wordLength == 1:
		return 60
	case e.wordLength > 10:
		return 55
	case e.consonantCount >= 3:
		return 80
	case isUpper(r):
		return 30
	}
	return 8
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

func isUpper(r rune) bool { return r >= 'A' && r <= 'Z' }

func isLetter(r rune) bool { return isUpper(r) || r >= 'a' && r <= 'z' }
