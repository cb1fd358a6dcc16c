package run

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// Criterion is a dimension that options are scored on. A higher score is always better.
type Criterion struct {
	Name string `json:"name"`
	// Weight is relative to the other weights. If no criterion has one, they count equally.
	Weight      *Weight `json:"weight,omitempty"`
	Description string  `json:"description,omitempty"`
}

// Weight is a number, which JSON may also give as a string such as "40%".
type Weight float64

// ParseWeight reads "0.4", "40%" or "2".
func ParseWeight(s string) (Weight, error) {
	number := strings.TrimSpace(s)
	scale := 1.0
	if strings.HasSuffix(number, "%") || strings.HasPrefix(number, "%") {
		number, scale = strings.Trim(number, "% "), 100
	}
	value, err := strconv.ParseFloat(number, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, Invalid("%q is not a weight: expected a number or percentage, such as 0.4, 40%% or 2", s)
	}
	return Weight(value / scale), nil
}

// UnmarshalJSON accepts a number or a string.
func (w *Weight) UnmarshalJSON(data []byte) (err error) {
	var quoted string
	if json.Unmarshal(data, &quoted) != nil {
		quoted = string(data)
	}
	*w, err = ParseWeight(quoted)
	return err
}

func getDefaultCriteria() []Criterion {
	return []Criterion{
		{"Impact", new(Weight(0.3)), "how much good it does"},
		{"Feasibility", new(Weight(0.25)), "how surely it can be done"},
		{"Cost", new(Weight(0.2)), "cheaper scores higher"},
		{"Risk", new(Weight(0.15)), "safer scores higher"},
		{"Time to Value", new(Weight(0.1)), "sooner scores higher"},
	}
}

const maxWeight = 1e9

func (d *Deliberation) normalizeEvaluation() error {
	if len(d.Options) < 2 {
		return Invalid("evaluate requires at least two options, got %d", len(d.Options))
	}
	if err := checkNames("option", d.Options, MaxOptions); err != nil {
		return err
	}
	if len(d.Criteria) == 0 {
		d.Criteria = getDefaultCriteria()
	}
	var names []string
	var unweighted []string
	total := Weight(0)
	for _, criterion := range d.Criteria {
		names = append(names, criterion.Name)
		switch weight := criterion.Weight; {
		case len(criterion.Description) > maxNameBytes:
			return Invalid("the description of %q is longer than %d bytes", criterion.Name, maxNameBytes)
		case weight == nil:
			unweighted = append(unweighted, criterion.Name)
		case *weight >= 0 && *weight <= maxWeight:
			total += *weight
		default:
			return Invalid("the weight of %q must be from 0 to %g, not %v", criterion.Name, maxWeight, *weight)
		}
	}
	if err := checkNames("criterion", names, MaxCriteria); err != nil {
		return err
	}
	switch {
	case len(unweighted) == len(d.Criteria):
		for i := range d.Criteria {
			d.Criteria[i].Weight = new(Weight(1))
		}
	case len(unweighted) > 0:
		return Invalid("criterion %q has no weight; set a weight on all criteria or on none", unweighted[0])
	case total == 0:
		return Invalid("criteria: every weight is zero; at least one must be positive")
	}
	return nil
}
