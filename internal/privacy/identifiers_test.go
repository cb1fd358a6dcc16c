package privacy

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/conclave/conclave/internal/testutil/property"
)

const testCard = "4111 1111 1111 1111"

func TestHideIdentifiers(t *testing.T) {
	const shared = "Card " + testCard + ", SSN 536228841, ana@example.com"
	const expectedShared = "Card [PII_1_CREDIT_CARD], SSN [PII_2_SSN], ana@example.com"
	for name, test := range map[string]struct{ prompt, expected string }{
		"empty prompt":           {"", ""},
		"repeat without context": {"Check 536228841, not 15362288410", "Check [PII_2_SSN], not 15362288410"},
		"new values": {
			"GB82 WEST 1234 5698 7654 32, passport no. X1234567, DNI 12345678Z",
			"[PII_3_IBAN], passport no. [PII_4_PASSPORT], DNI [PII_5_NATIONAL_ID]",
		},
		"typed placeholder":      {"[PII_2_SSN] or pii_1_credit_card", "[PII_3_TEXT] or [PII_4_TEXT]"},
		"governance placeholder": {"[SSN_1] [CREDIT_CARD_2]", "[SSN_1] [CREDIT_CARD_2]"},
	} {
		t.Run(name, func(t *testing.T) {
			hiddenShared, hiddenPrompt, identifiers := HideIdentifiers(shared, test.prompt)
			assert.Equal(t, expectedShared, hiddenShared)
			assert.Equal(t, test.expected, hiddenPrompt)
			assert.Equal(t, shared, identifiers.Restore(hiddenShared))
			assert.Equal(t, test.prompt, identifiers.Restore(hiddenPrompt))
			assert.Empty(t, findPlaceholders(hiddenShared), "governance must not match these placeholders")
		})
	}
}

func TestHideIdentifiersIgnoresOrdinaryNumbers(t *testing.T) {
	for _, content := range []string{
		"ts=1748503543012 1748503543012345 1748503543012345678",
		"commit 4111111111111111a94a8fe5ccb19ba61c4c0873, id 47223179-9330-4259-b66c-f2db26efb20c",
		"seeds := []uint64{4111111111111111, 5555555555554444}",
		"order_id,total\n4111111111111111,12\n10000000146,13\n",
		"INSERT INTO orders (order_id, total) VALUES (4111111111111111, 12);",
		"passport.authenticate('local', 12345678); the passport office issued 1200000 documents",
	} {
		hiddenShared, hiddenPrompt, identifiers := HideIdentifiers(content, content)
		assert.Equal(t, content, hiddenShared)
		assert.Equal(t, content, hiddenPrompt)
		assert.Zero(t, identifiers.Len())
	}
}

func TestRestoreIdentifiers(t *testing.T) {
	_, _, identifiers := HideIdentifiers("SSN 536-22-8841", "")
	assert.Equal(t, strings.Repeat("536-22-8841 ", 5)+"[PII_2_SSN] [PII_1_IBAN]",
		identifiers.Restore(`[pii_1_ssn] \[PII\_1\_SSN\] PII_1_SSN <PII 1 SSN> {{PII-1-SSN}} [PII_2_SSN] [PII_1_IBAN]`))
	assert.Equal(t, "[PII_1_SSN]", (*IdentifierMap)(nil).RestoreJSON("[PII_1_SSN]"))
}

func TestRestoreJSONEscapesValues(t *testing.T) {
	const wrappedCard = "41111111=\n11111111"
	hidden, _, identifiers := HideIdentifiers("card "+wrappedCard, "")
	require.Equal(t, "card [PII_1_CREDIT_CARD]", hidden)
	restored := identifiers.RestoreJSON(`{"a":"\"[PII_1_CREDIT_CARD]\"","b":"\\[PII\\_1\\_CREDIT\\_CARD\\]"}`)
	var reply map[string]string
	require.NoError(t, json.Unmarshal([]byte(restored), &reply))
	assert.Equal(t, map[string]string{"a": `"` + wrappedCard + `"`, "b": wrappedCard}, reply)
}

func TestRedactIdentifiersWithoutChecksum(t *testing.T) {
	for content, expected := range map[string]string{
		"card number 4111 1111 1111 1112":             "card number [credit_card]",
		"National Insurance number: QQ 12 34 56 C.":   "National Insurance number: [national_id].",
		"Aadhaar 2345 6789 0123, CPF 123.456.789-09":  "Aadhaar [national_id], CPF [national_id]",
		"my driver's license is D1234567 I think":     "my driver's license is [national_id] I think",
		"a,b,c,national_id\n1,2,3,850412123\n":        "a,b,c,national_id\n1,2,3,[national_id]\n",
		"the national id scheme has 12000000 members": "the national id scheme has 12000000 members",
	} {
		assert.Equal(t, expected, RedactIdentifiers(content))
	}
}

func TestRedactIdentifiers(t *testing.T) {
	assert.Equal(t, "Refund [credit_card] for SSN [ssn] at ana@example.com",
		RedactIdentifiers("Refund "+testCard+" for SSN 536-22-8841 at ana@example.com"))
}

func TestHideIdentifiersIsolatesConcurrentCalls(t *testing.T) {
	var group sync.WaitGroup
	for index := range 4 * sharedTextCacheSize {
		group.Go(func() {
			prompt := fmt.Sprintf("SSN 536-22-%04d", index+1)
			_, hidden, identifiers := HideIdentifiers(fmt.Sprintf("%s in text %d", testCard, index/2), prompt)
			assert.Equal(t, "SSN [PII_2_SSN]", hidden)
			assert.Equal(t, prompt, identifiers.Restore(hidden))
		})
	}
	group.Wait()
}

func TestHideIdentifiersRoundTrip(t *testing.T) {
	fragment := rapid.SampledFrom([]string{
		testCard, "536-22-8841", "SSN ", "536228841", "[PII_1_SSN]", "PII_2_TEXT", "pii 1 credit card", "[SSN_1]",
		" ", "\n", "[", "]", "{{", "}}", `\`, `"`, "é", "1", "\x1b[1m", "<b>", "</b>", "%20", "=\n",
	})
	content := rapid.Map(rapid.SliceOfN(fragment, 0, 10), func(parts []string) string {
		return strings.Join(parts, "")
	})
	property.Check(t, func(t *rapid.T) {
		shared, prompt := content.Draw(t, "shared"), content.Draw(t, "prompt")
		hiddenShared, hiddenPrompt, identifiers := HideIdentifiers(shared, prompt)
		require.Equal(t, shared, identifiers.Restore(hiddenShared))
		require.Equal(t, prompt, identifiers.Restore(hiddenPrompt))
	})
}

func BenchmarkHideIdentifiers(b *testing.B) {
	for name, line := range map[string]string{
		"prose": "Should we move the billing service to a queue in 2027, or keep it as it is? Give reasons.\n",
		"code":  "\tif value, ok := s.cache[key]; ok {\n\t\treturn fmt.Errorf(\"read %q: %w\\n\", name, err)\n\t}\n",
		"log":   "2026-03-14 09:26:53.589 INFO request 47223179-9330-4259-b66c-f2db26efb20c took 12 ms\n",
		"csv":   "name,card,ssn\nAda Vale,4111111111111111,536228841\n",
	} {
		content := strings.Repeat(line, (1<<20)/len(line))
		b.Run(name+"/uncached", func(b *testing.B) {
			for b.Loop() {
				HideIdentifiers("", content)
			}
		})
		b.Run(name+"/cached", func(b *testing.B) {
			HideIdentifiers(content, "")
			for b.Loop() {
				HideIdentifiers(content, "")
			}
		})
	}
}
