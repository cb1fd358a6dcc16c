package privacy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/conclave/conclave/internal/testutil/property"
)

func TestFindPlaceholdersEqualsWholeTextSearch(t *testing.T) {
	generatePart := func(values ...string) *rapid.Generator[string] { return rapid.SampledFrom(append(values, "")) }
	parts := []*rapid.Generator[string]{
		generatePart("[", `\[`, "{{", "【", "7", "x"), generatePart(" "),
		generatePart("SSN", "ssn", `DATE\_OF\_BIRTH`, `street\_address`, "TEXT", "EMAIL", "Phone", "credit card", "IBAN",
			"NATIONAL_ID", "PASSPORT", "PERSON"),
		generatePart("_", `\_`, " #", "-"),
		generatePart("1", "007", strings.Repeat("9", 40)), generatePart(" "), generatePart("]", `\]`, "}}", "】"),
	}
	property.Check(t, func(t *rapid.T) {
		var content string
		for range 12 {
			for _, part := range parts {
				content += part.Draw(t, "part")
			}
		}
		var actual [][]int
		for _, match := range findPlaceholders(content) {
			actual = append(actual, []int{match.start, match.end})
		}
		require.Equal(t, placeholderPattern().FindAllStringIndex(content, -1), actual)
	})
}
