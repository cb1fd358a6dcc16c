package privacy

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/testutil/property"
)

func TestPlaceholderStability(t *testing.T) {
	var before, after Placeholders
	require.Equal(t, "[EMAIL_1], [EMAIL_2], phone [PHONE_1]",
		before.Hide("a@example.com, b@example.com, phone 5550132"))
	stored, err := json.Marshal(before)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(stored, &after))
	require.Equal(t, "[EMAIL_3] [EMAIL_2] [PHONE_1]", after.Hide("c@example.com b@example.com 5550132"))
	require.Equal(t, "b@example.com a@example.com", after.Restore("[EMAIL_2] [EMAIL_1]"))
}

func TestRestorePlaceholderVariants(t *testing.T) {
	var p Placeholders
	p.Hide("a@example.com 4111 1111 1111 1111")
	for rawText, expected := range map[string]string{
		`[email_1] [Email 1] [ EMAIL-1 ] \[EMAIL\_1\] <EMAIL_1> {{EMAIL_1}} 【EMAIL1】 EMAIL_1`: strings.TrimSpace(strings.Repeat("a@example.com ", 8)),
		"**[EMAIL_1]**'e (EMAIL_1) _EMAIL_1_":                                                 "**a@example.com**'e (a@example.com) _a@example.com_",
		"[Credit Card #1]":                                                                    "4111 1111 1111 1111",
		"[EMAIL_10] email 1 email_1 MY_EMAIL_1 EMAIL_1_OLD":                                   "[EMAIL_10] email 1 email_1 MY_EMAIL_1 EMAIL_1_OLD",
	} {
		assert.Equal(t, expected, p.Restore(rawText))
	}
}

func TestLiteralPlaceholderCollision(t *testing.T) {
	var p Placeholders
	require.Equal(t, "[EMAIL_2] for [email 1]", p.Hide("a@example.com for [email 1]"))
	require.Equal(t, "[TEXT_1] is not [EMAIL_2]", p.Hide("[EMAIL_2] is not a@example.com"))
	require.Equal(t, "[EMAIL_1] [EMAIL_2] a@example.com", p.Restore("[EMAIL_1] [TEXT_1] [EMAIL_2]"))
}

func TestSecretsAreNeverRestored(t *testing.T) {
	var p Placeholders
	require.Equal(t, "key [secret:github-pat]", p.Restore(p.Hide("key "+githubToken)))
	require.Empty(t, p.Entries)
}

func checkRoundTrip(t require.TestingT, texts ...string) {
	var p Placeholders
	var hidden []string
	for _, text := range texts {
		hidden = append(hidden, p.Hide(text))
	}
	for i, text := range texts {
		masked, _ := secrets.Mask(text)
		require.Equal(t, masked, p.Restore(hidden[i]), "hidden as %q", hidden[i])
	}
}

func TestPlaceholderRoundTrip(t *testing.T) {
	part := rapid.SampledFrom([]string{
		"a@example.com", "b@example.com", "+34 612 345 678", "12 Elm Street", "203.0.113.7", githubToken,
		"[EMAIL_1]", "EMAIL_2", "<phone 1>", "[TEXT_1]", " ", " ", "\n", "[", "]", "{", "}", `\`, "é", "1",
	})
	text := rapid.Map(rapid.SliceOfN(part, 0, 10), func(parts []string) string { return strings.Join(parts, "") })
	property.Check(t, func(t *rapid.T) { checkRoundTrip(t, rapid.SliceOfN(text, 1, 3).Draw(t, "texts")...) })
}

func FuzzPlaceholders(f *testing.F) {
	f.Add("a@example.com, [EMAIL_1]", "EMAIL_2 lives at 12 Elm Street, phone 5550132")
	f.Fuzz(func(t *testing.T, first, second string) { checkRoundTrip(t, first, second) })
}
