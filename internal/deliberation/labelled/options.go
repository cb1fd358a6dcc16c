package labelled

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/text"
)

// quotedItemPattern matches the next string of a list as Python or NumPy prints it: ['a', "b"] or ['a' 'b'].
var quotedItemPattern = text.NewLazyRegexp(`(?s)^\s*(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")\s*,?\s*`)

// parseOptionsText reads options that are written as one string. Delimited text is split later, by
// splitJoinedOptions, because the delimiter is chosen for the whole file.
func (r *row) parseOptionsText(value string) error {
	value = strings.TrimSpace(value)
	if parsed := gjson.Parse(value); parsed.Type == gjson.JSON && gjson.Valid(value) {
		return r.decodeOptions(parsed)
	}
	if !strings.HasPrefix(value, "[") || !strings.HasSuffix(value, "]") {
		r.joinedOptions = value
		return nil
	}
	items := strings.TrimSpace(value[1 : len(value)-1])
	if !quotedItemPattern().MatchString(items) {
		// An unquoted list, or bracketed options such as "[0, 1] | [1, 2]".
		r.joinedOptions = items
		if strings.Contains(items, "]") {
			r.joinedOptions = value
		}
		return nil
	}
	unescaper := strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`, `\n`, "\n", `\t`, "\t")
	for items != "" {
		match := quotedItemPattern().FindStringSubmatch(items)
		if match == nil {
			return errors.New(`invalid list; expected a JSON array such as ["yes", "no"]`)
		}
		r.Options = append(r.Options, strings.TrimSpace(unescaper.Replace(match[1]+match[2])))
		items = items[len(match[0]):]
	}
	return nil
}

// sortOptionsByLabel puts the option labelled 2 or B second, wherever its column or key is.
func (r *row) sortOptionsByLabel() {
	optionByLabel := map[string]string{}
	for i, label := range r.optionLabels {
		optionByLabel[label] = r.Options[i]
	}
	slices.SortFunc(r.optionLabels, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	for i, label := range r.optionLabels {
		r.Options[i] = optionByLabel[label]
	}
}

// splitJoinedOptions splits on the first delimiter that most rows contain. One delimiter applies to the whole file,
// so a comma inside an option does not split it, and a row without the delimiter is an error.
func splitJoinedOptions(rows []row) error {
	var joinedRows []*row
	for i := range rows {
		if rows[i].joinedOptions != "" {
			joinedRows = append(joinedRows, &rows[i])
		}
	}
	delimiter := "|"
	for _, candidate := range []string{"\n", "|", ";", ","} {
		matchCount := 0
		for _, row := range joinedRows {
			if strings.Contains(row.joinedOptions, candidate) {
				matchCount++
			}
		}
		if 2*matchCount > len(joinedRows) {
			delimiter = candidate
			break
		}
	}
	for _, row := range joinedRows {
		if !strings.Contains(row.joinedOptions, delimiter) {
			return wrapLineError(row.line, fmt.Errorf("expected at least 2 options separated by %q, got %q", delimiter,
				text.TruncateLine(row.joinedOptions, 60)))
		}
		for option := range strings.SplitSeq(strings.TrimSuffix(row.joinedOptions, delimiter), delimiter) {
			row.Options = append(row.Options, strings.TrimSpace(option))
		}
	}
	return nil
}
