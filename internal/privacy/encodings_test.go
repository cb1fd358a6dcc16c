package privacy

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/normalize/normalizetest"
	"github.com/conclave/conclave/internal/secrets"
)

func TestRedactStructuredText(t *testing.T) {
	// Each «type:value» must be redacted as [type], and nothing else.
	for name, example := range map[string]string{
		"colour code":         "\x1b[32m«email:ada@example.org»\x1b[0m \x1b[1m«credit_card:4111111111111111»\x1b[m",
		"CSV":                 "name,phone,ssn\n«person:Ada Vale»,«phone:4155550132»,«ssn:536228841»\n«person:Bo Lind»,«phone:4155550133»,«ssn:536228842»",
		"quoted CSV":          "\ufeff\"Note\";\"SSN\";\"Total\"\r\n\"a;\nb\";\"«ssn:536228841»\";536228842\r\n",
		"CSV after prose":     "Hi, see below\nssn,total,count,a,b\n«ssn:536228841»,536228842,1,2,3",
		"CSV in JSON":         `{"id":1,"csv":"ssn,a,b,c,d,e\n«ssn:536228841»,1,2,3,4,5\n"}`,
		"TSV":                 "Móvil\ta\tb\tc\td\te\n«phone:612345678»\t\t\t\t\t12",
		"single column":       "ssn\n" + strings.Repeat("«ssn:536228841»\n«ssn:536228842»\n", 4) + "«ssn:536228843»",
		"aligned columns":     "SSN         TEAM    A  B  C\n«ssn:536228841»   core    1  2  3",
		"Markdown table":      "| **SSN** | a | b | c | d |\n|---|:-:|---|---|---|\n| «ssn:536228841» | 536228842 | | | |",
		"HTML table":          "<table><tr><th>SSN</th><th>Total</th></tr><tr><td><b>«ssn:536228841»</b></td><td>1</td></tr></table>",
		"HTML cell":           "<td>«credit_card:4111111111111111»</td>",
		"Markdown emphasis":   "Use **«credit_card:4111111111111111»** today",
		"XML":                 "<phones><item>«phone:4155550132»</item><item>«phone:4155550133»</item></phones>",
		"SQL column list":     "insert into t (ssn, note, a, b, c) values («ssn:536228841», 'a, b', 1, now(), 3), («ssn:536228842», '', 1, 2, 3);",
		"SQL without columns": "INSERT INTO t VALUES (1, «credit_card:4111111111111111», 2);",
		"JSON array":          `{"phones": ["«phone:4155550132»", "«phone:4155550133»"], "total": 4155550134}`,
		"YAML list":           "phones:\n  - «phone:4155550132»\n  - «phone:4155550133»\ntotal: 4155550134",
		"soft line break":     "Write to «email:ada@exam=\nple.org» today",
		"entity":              "«email:ada&#64;example&period;org»",
		"assignment":          "phone=«phone:2025550132»\ncard=«credit_card:4111111111111111»",
	} {
		t.Run(name, func(t *testing.T) {
			parts := strings.Split(example, "«")
			content, expected := parts[0], parts[0]
			for _, part := range parts[1:] {
				kind, rest, _ := strings.Cut(part, ":")
				value, after, _ := strings.Cut(rest, "»")
				content, expected = content+value+after, expected+"["+kind+"]"+after
			}
			assert.Equal(t, expected, Redact(content))
		})
	}
}

func TestHideEncodedValues(t *testing.T) {
	const caseCount, maxNesting, fragmentLength = 3000, 3, 7
	maskSecrets := func(content string) string {
		masked, _ := secrets.Mask(content)
		return masked
	}
	hideIdentifiers := func(content string) string {
		_, hidden, identifiers := HideIdentifiers("", content)
		require.Equal(t, content, identifiers.Restore(hidden))
		return hidden
	}
	hidePersonalData := func(content string) string { return new(Placeholders).Hide(content) }
	injectedValues := []struct {
		label, value string
		hide         func(string) string
	}{
		{"", githubToken, maskSecrets},
		{"", "sk-proj-" + "Xq7Lm2Vb9Tn4Rc8Wd1Yf6Hg3Jk5Pz0SaEu7Io2Mx", maskSecrets},
		{"", "AKIA" + "Q7LM2VB6TN4RC3WD", maskSecrets},
		{"", "4539148803436467", hideIdentifiers},
		{"", "4539 1488 0343 6467", hideIdentifiers},
		{"", "GB82 WEST 1234 5698 7654 32", hideIdentifiers},
		{"", "536-22-8841", hideIdentifiers},
		{"SSN: ", "536228841", hideIdentifiers},
		{"DNI ", "12345678Z", hideIdentifiers},
		{"passport no. ", "X4820571", hideIdentifiers},
		{"", "ada.vale@corp.internal", hidePersonalData},
	}
	wrappers := normalizetest.GetWrappers()
	random := rand.New(rand.NewPCG(1, 2))
	failureCount := 0
	for range caseCount {
		injected := injectedValues[random.IntN(len(injectedValues))]
		// The prefix moves the value across line wraps and base64 alignments.
		content := strings.Repeat("so ", random.IntN(30)) + "please use " + injected.label + injected.value + " for it"
		var applied []normalizetest.Wrapper
		var names []string
		for range 1 + random.IntN(maxNesting) {
			wrapper := wrappers[random.IntN(len(wrappers))]
			content, applied, names = wrapper.Wrap(content), append(applied, wrapper), append(names, wrapper.Name)
		}
		unwrap := func(text string) string {
			for _, wrapper := range slices.Backward(applied) {
				text = wrapper.Unwrap(text)
			}
			return text
		}
		require.Contains(t, unwrap(content), injected.value, "the oracle must decode %q", names)

		remaining := unwrap(injected.hide(content))
		for start := range len(injected.value) - fragmentLength + 1 {
			if strings.Contains(remaining, injected.value[start:start+fragmentLength]) {
				t.Errorf("%s survives %q in %.200q", injected.value, names, content)
				failureCount++
				break
			}
		}
		require.Less(t, failureCount, 40)
	}
}
