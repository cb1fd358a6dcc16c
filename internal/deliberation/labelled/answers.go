package labelled

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/conclave/conclave/internal/text"
)

// notation returns the index of the option that value denotes in r, or -1.
type notation func(r *row, value string) int

// resolveAnswers replaces each answer with its option's text. One notation applies to the whole file, the one that
// fits the most rows, because in a single row "2" or "A" could be either an option or its position. A value that
// it does not fit is left for validation to report.
func resolveAnswers(rows []row) error {
	const zeroBasedIndex, oneBasedIndex = 3, 4
	notations := []notation{findByText, findByLabel, findByLetter,
		zeroBasedIndex: newIndexNotation(0), oneBasedIndex: newIndexNotation(1)}
	matchCounts := make([]int, len(notations))
	for i, findOption := range notations {
		for j := range rows {
			if findOption(&rows[j], rows[j].Answer) >= 0 {
				matchCounts[i]++
			}
		}
	}
	best := slices.Index(matchCounts, slices.Max(matchCounts))
	if best == zeroBasedIndex && matchCounts[zeroBasedIndex] == matchCounts[oneBasedIndex] {
		return wrapLineError(rows[0].line, fmt.Errorf("answer %q is ambiguous: the file does not show whether "+
			"options are numbered from 0 or from 1; write the option's text or letter", rows[0].Answer))
	}
	for i := range rows {
		r := &rows[i]
		if index := notations[best](r, r.Answer); index >= 0 {
			r.Answer = r.Options[index]
		} else if findByText(r, r.Answer) >= 0 {
			return wrapLineError(r.line, fmt.Errorf("answer %q is an option's text, but most rows give a letter or "+
				"a number; use one notation in the whole file", r.Answer))
		}
		for model, option := range r.Recorded {
			r.Recorded[model] = resolveRecorded(r, option, notations[best])
		}
	}
	return nil
}

func resolveRecorded(r *row, option *string, findOption notation) *string {
	if option == nil {
		return nil
	}
	for _, findOption := range []notation{findOption, findByText} {
		if index := findOption(r, *option); index >= 0 {
			return &r.Options[index]
		}
	}
	if slices.Contains([]string{"null", "none", "nan", "na", "n/a", "#n/a", "-", `\n`}, strings.ToLower(*option)) {
		return nil
	}
	return option
}

// findByText prefers an exact match. Spreadsheets rewrite true as TRUE and 1.0 as 1, so it then accepts a unique
// match that ignores letter case, spacing and number format.
func findByText(r *row, value string) int {
	if index := slices.Index(r.Options, value); index >= 0 {
		return index
	}
	matchIndex, normalized := -1, normalizeText(value)
	for i, option := range r.Options {
		if normalizeText(option) == normalized {
			if matchIndex >= 0 {
				return -1
			}
			matchIndex = i
		}
	}
	return matchIndex
}

func normalizeText(value string) string {
	if number, err := strconv.ParseFloat(value, 64); err == nil {
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
	return strings.ToLower(text.CollapseWhitespace(norm.NFC.String(value)))
}

// findByLabel matches the keys of a JSON object or the headers of option columns. Numeric labels are left to the
// index notations, which detect a file whose answers count from 0.
func findByLabel(r *row, value string) int {
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		return -1
	}
	return slices.IndexFunc(r.optionLabels, func(label string) bool {
		return strings.EqualFold(label, trimLabel(value))
	})
}

func findByLetter(r *row, value string) int {
	letter := strings.ToUpper(trimLabel(value))
	if len(letter) != 1 || letter[0] < 'A' || int(letter[0]-'A') >= len(r.Options) {
		return -1
	}
	return int(letter[0] - 'A')
}

func trimLabel(value string) string { return strings.Trim(value, "().") }

func newIndexNotation(base int) notation {
	return func(r *row, value string) int {
		number, err := strconv.Atoi(strings.TrimSuffix(value, ".0"))
		if err != nil || number < base || number-base >= len(r.Options) {
			return -1
		}
		return number - base
	}
}
