package scoring

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/conclave/conclave/run"
)

// Minimum description similarity at which two risks are duplicates.
const (
	sameLineSimilarityThreshold  = 0.4
	duplicateSimilarityThreshold = 0.8
)

// MergeRisks merges duplicates into the most severe one, and sorts by descending severity.
func MergeRisks(risks []run.Risk) []run.Risk {
	risks = slices.Clone(risks)
	slices.SortStableFunc(risks, func(a, b run.Risk) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
	wordSets := make([]WordSet, len(risks))
	for i, risk := range risks {
		wordSets[i] = NewWordSet(risk.Description)
	}
	isDuplicate := func(a, b int) bool {
		overlap := wordSets[a].CalculateSimilarity(wordSets[b])
		if risks[a].Verified && risks[b].Verified {
			return risks[a].File == risks[b].File && risks[a].Line == risks[b].Line && overlap >= sameLineSimilarityThreshold
		}
		return overlap >= duplicateSimilarityThreshold
	}
	merged := []run.Risk{}
	for _, group := range GroupDuplicates(len(risks), isDuplicate) {
		risk := risks[group[0]]
		risk.RaisedBy = nil
		for _, member := range group {
			duplicate := risks[member]
			if !slices.Contains(risk.RaisedBy, duplicate.Category) {
				risk.RaisedBy = append(risk.RaisedBy, duplicate.Category)
			}
			if duplicate.Verified && !risk.Verified {
				risk.Quote, risk.Verified, risk.File, risk.Line = duplicate.Quote, true, duplicate.File, duplicate.Line
			}
		}
		merged = append(merged, risk)
	}
	return merged
}

// CalculateSpecScore returns 10 multiplied by a severity-dependent factor for each risk.
func CalculateSpecScore(risks []run.Risk) float64 {
	multipliers := map[run.Severity]float64{run.Critical: 0.6, run.High: 0.85, run.Medium: 0.96, run.Low: 0.99}
	score := 10.0
	for _, risk := range risks {
		score *= multipliers[risk.Severity]
	}
	return math.Round(score*10) / 10
}

// QuoteIndex locates quotes in a text, ignoring whitespace, case, emphasis and quotation marks.
type QuoteIndex struct {
	folded string
	// lineStarts holds the offset in folded of each line.
	lineStarts []int
}

// NewQuoteIndex indexes a text.
func NewQuoteIndex(text string) QuoteIndex {
	var source QuoteIndex
	var folded strings.Builder
	for line := range strings.Lines(text) {
		source.lineStarts = append(source.lineStarts, folded.Len())
		folded.WriteString(foldQuote(line))
	}
	source.folded = folded.String()
	return source
}

// minQuoteLength prevents accidental matches of very short strings.
const minQuoteLength = 4

// FindLine returns the 1-based line of the first occurrence of quote, or 0 if there is none.
func (s QuoteIndex) FindLine(quote string) int {
	quote = strings.Trim(foldQuote(quote), ".…")
	index := strings.Index(s.folded, quote)
	if index < 0 || len(quote) < minQuoteLength {
		return 0
	}
	line, _ := slices.BinarySearch(s.lineStarts, index+1)
	return line
}

func foldQuote(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune("*_`'\"‘’“”«»", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, s)
}
