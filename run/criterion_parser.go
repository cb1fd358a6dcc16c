package run

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"strings"

	"github.com/conclave/conclave/internal/text"
)

// CriterionInput is a criterion as a caller typed it. [ParseCriteria] interprets a list of them.
type CriterionInput struct {
	// Name may include the weight, as in "Cost=40%" or "Cost: 40%", or be a list of such pairs.
	Name string
	// Weight is "0.4", "40%", "2" or empty. If it is set, Name is taken literally.
	Weight      string
	Description string
}

// UnmarshalJSON accepts a string, or an object whose weight is a number or a string.
func (c *CriterionInput) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &c.Name) == nil {
		return nil
	}
	var fields struct {
		Name, Description string
		Weight            json.RawMessage
	}
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	c.Name, c.Description = fields.Name, fields.Description
	if json.Unmarshal(fields.Weight, &c.Weight) != nil {
		c.Weight = string(fields.Weight)
	}
	return nil
}

const (
	numberPattern = `[-+]?(?:\d+(?:[.,]\d+)??|\.\d+)`
	weightPattern = `(?:%\s*` + numberPattern + `|` + numberPattern + `(?:\s*%)?)`
	// minAmbiguousWeight is the smallest bare number that, next to a percentage, may be one that lacks its sign.
	minAmbiguousWeight = 5
	// percentTolerance allows for rounding, as in three times 33%.
	percentTolerance = 1.001
)

var (
	// pairSeparator captures the separator after a NAME=WEIGHT pair. A decimal comma, as in 0,4, is not one.
	pairSeparator = text.NewLazyRegexp(
		`[=:]\s*` + weightPattern + `(\s*[;\n]\s*|\s*,\s*)(?:$|\D|\d+[^\d%,;=:][^,;=:]*[=:])` +
			`|(?:[^<>!=]=\s*` + weightPattern + `|:\s*` + numberPattern + `%)(\s+)[^\s%]`,
	)
	colonPair     = text.NewLazyRegexp(`(?s)^(.*\S)\s*:\s*(` + weightPattern + `)$`)
	percentSuffix = text.NewLazyRegexp(`(?s)^(.*?\S)[\s-]+\(?(\d+(?:\.\d+)?\s*%)\)?$`)
)

// ParseCriteria interprets typed criteria for every interface, and refuses ambiguous ones.
// It is separate from Normalize, which must not change for the requests that histories store.
func ParseCriteria(inputs []CriterionInput) ([]Criterion, error) {
	var pairs []CriterionInput
	for _, input := range inputs {
		parsed, err := parsePairs(input)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, parsed...)
	}
	if len(pairs) == 1 && pairs[0].Weight == "" && strings.ContainsAny(pairs[0].Name, ",;") {
		return nil, Invalid("criterion %q is ambiguous: give each criterion separately, or add a weight such as =1 "+
			"if it is one name", pairs[0].Name)
	}
	if err := parsePercentSuffixes(pairs); err != nil {
		return nil, err
	}
	var criteria []Criterion
	for _, pair := range pairs {
		criterion := Criterion{Name: pair.Name, Description: pair.Description}
		if pair.Weight != "" {
			weight, err := ParseWeight(pair.Weight)
			if err != nil {
				return nil, err
			}
			criterion.Weight = &weight
		}
		criteria = append(criteria, criterion)
	}
	return criteria, resolveMixedUnits(pairs, criteria)
}

// parsePairs splits input into criteria that each have Name and Weight in their own fields.
func parsePairs(input CriterionInput) ([]CriterionInput, error) {
	input.Name, input.Weight = strings.TrimSpace(input.Name), strings.TrimSpace(input.Weight)
	if input.Weight != "" {
		return []CriterionInput{input}, nil
	}
	segments := splitPairList(input.Name)
	pairs := make([]CriterionInput, len(segments))
	for i, segment := range segments {
		name, weight, hasEqualsSign := strings.CutLast(segment, "=")
		if match := colonPair().FindStringSubmatch(segment); match != nil {
			name, weight = match[1], match[2]
		}
		name, weight = strings.TrimSpace(name), strings.TrimSpace(weight)
		if weight == "" && (hasEqualsSign || len(segments) > 1) {
			return nil, Invalid("criterion %q: expected NAME=WEIGHT, such as Cost=40%%, got %q", input.Name, segment)
		}
		if weight != "" && (strings.HasSuffix(name, "<") || strings.HasSuffix(name, ">")) {
			return nil, Invalid("criterion %q is a comparison; add its weight, as in %q", segment, segment+"=1")
		}
		pairs[i] = CriterionInput{Name: name, Weight: weight, Description: input.Description}
	}
	return pairs, nil
}

func splitPairList(list string) (segments []string) {
	for {
		match := pairSeparator().FindStringSubmatchIndex(list)
		if match == nil {
			return append(segments, list)
		}
		// Exactly one of the two groups matches; the other's indices are -1.
		start, end := max(match[2], match[4]), max(match[3], match[5])
		segments, list = append(segments, list[:start]), list[end:]
		if list == "" {
			return segments
		}
	}
}

// parsePercentSuffixes reads "Cost 80%" and "Speed (20%)" as weights if every criterion has that form.
// Otherwise the percentage is part of a name, as in "Uptime 99.9%".
func parsePercentSuffixes(pairs []CriterionInput) error {
	if len(pairs) < 2 {
		return nil
	}
	parsed, total := make([]CriterionInput, len(pairs)), 0.0
	for i, pair := range pairs {
		match := percentSuffix().FindStringSubmatch(pair.Name)
		if match == nil || pair.Weight != "" {
			return nil
		}
		weight, err := ParseWeight(match[2])
		if err != nil {
			return err
		}
		parsed[i] = CriterionInput{Name: match[1], Weight: match[2], Description: pair.Description}
		total += 100 * float64(weight)
	}
	if math.Abs(total-100) > percentTolerance {
		return Invalid("criterion %q is ambiguous: the percentage may be a weight or part of the name; "+
			"write each criterion as NAME=WEIGHT", pairs[0].Name)
	}
	copy(pairs, parsed)
	return nil
}

// resolveMixedUnits handles bare numbers next to percentages. They are percentages if that makes the total 100%.
func resolveMixedUnits(pairs []CriterionInput, criteria []Criterion) error {
	var bareIndices []int
	percentIndex, percentTotal, bareTotal := -1, 0.0, 0.0
	for i, pair := range pairs {
		switch {
		case strings.Contains(pair.Weight, "%"):
			percentIndex, percentTotal = i, percentTotal+100*float64(*criteria[i].Weight)
		case pair.Weight != "":
			bareIndices, bareTotal = append(bareIndices, i), bareTotal+float64(*criteria[i].Weight)
		}
	}
	if percentIndex < 0 {
		return nil
	}
	arePercentages := bareTotal >= 1 && math.Abs(percentTotal+bareTotal-100) <= percentTolerance
	for _, i := range bareIndices {
		if arePercentages {
			*criteria[i].Weight /= 100
		} else if *criteria[i].Weight >= minAmbiguousWeight {
			return Invalid("weights %s=%s and %s=%s mix a number and a percentage; use %% on all weights or on none",
				pairs[i].Name, pairs[i].Weight, pairs[percentIndex].Name, pairs[percentIndex].Weight)
		}
	}
	return nil
}

// ValidateCriteria refuses a strategy step whose criteria the workflow, which decodes params literally,
// would read differently from [ParseCriteria]. It must not be called from workflow code.
func (s SequenceStep) ValidateCriteria() error {
	var params struct{ Criteria json.RawMessage }
	if s.Strategy == "" || json.Unmarshal(s.Params, &params) != nil {
		return nil //nolint:nilerr // Normalize reports malformed params.
	}
	var inputs []CriterionInput
	var literal []Criterion
	if bytes.Contains(params.Criteria, []byte(referenceStart)) ||
		json.Unmarshal(params.Criteria, &inputs) != nil || json.Unmarshal(params.Criteria, &literal) != nil {
		return nil //nolint:nilerr // References have no value yet, and Normalize reports malformed criteria.
	}
	parsed, err := ParseCriteria(inputs)
	if err != nil {
		return err
	}
	for i := range literal {
		if !reflect.DeepEqual(parsed[i].Weight, literal[i].Weight) {
			return Invalid("criterion %q is ambiguous: set its weight in the weight field, "+
				"and use %% on all weights or on none", literal[i].Name)
		}
	}
	return nil
}
