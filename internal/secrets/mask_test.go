package secrets

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/conclave/conclave/internal/testutil/property"
)

func TestMask(t *testing.T) {
	const curl = "curl" + " -u "
	for _, c := range []struct {
		name, content, expected string
		known                   []string
		count                   int
	}{
		{"lines are kept", "a\n" + privateKey + "\nb", "a\n[secret:private-key]\n\n\n\nb", nil, 1},
		{"repeats", "DB_PASSWORD=" + password + "\nI typed " + password + ".", "DB_PASSWORD=[secret:env-assignment]\nI typed [secret:env-assignment].", nil, 2},
		{"known values", "ollama said: bad local-key-1", "ollama said: bad [secret:provider-key]", []string{"", "ollama", "local-key-1\n"}, 1},
		{"an encoded known value", "got local%2Dkey%2D1", "got [secret:provider-key]", []string{"local-key-1"}, 1},
		{"mask syntax without a rule id", "[secret:local-key-1]", "[secret:[secret:provider-key]]", []string{"local-key-1"}, 1},
		{"behind an escape", `{"a":"id\n` + awsKey + `\n"}`, `{"a":"id\n[secret:aws-access-token]\n"}`, nil, 1},
		{"in escaped quotes", `{"a":"token = \"` + generateRandomString(alphanumeric, 30) + `\""}`, `{"a":"token = \"[secret:generic-api-key]\""}`, nil, 1},
		{"a number", `{"pin": 9081726354}`, `{"pin": "[secret:provider-key]"}`, []string{"90817263"}, 1},
		{"a line break in quotes", curl + `"ana:` + password + "\n\" host", curl + "\"[secret:curl-auth-user]\n\" host", nil, 1},
		{"truncated private key", privateKey[:96] + "\nand so on", "[secret:private-key]\n\nand so on", nil, 1},
		{"two commands on a line", curl + "ana:" + password + " a && " + curl + "bob:" + generateRandomString(alphanumeric, 12), curl + "ana:[secret:curl-auth-user] a && " + curl + "[secret:curl-auth-user]", nil, 2},
		{"quotes are preserved", curl + `"ana:` + password + `" host`, curl + `"[secret:curl-auth-user]" host`, nil, 1},
	} {
		masked, count := Mask(c.content, c.known...)
		assert.Equal(t, c.expected, masked, c.name)
		assert.Equal(t, c.count, count, c.name)
		assert.Empty(t, Find("", masked), c.name)
	}
}

func TestFindMasks(t *testing.T) {
	masked, _ := Mask("é " + githubToken + " [secret:other]")
	masks := FindMasks(masked)
	require.Len(t, masks, 1)
	require.Equal(t, maskPrefix+masks[0].Rule+"]", masked[masks[0].Start:masks[0].End])
}

func listFragments() []string {
	return append(strings.Split(privateKey, "\n"),
		githubToken, awsKey, privateKey, password, "9081726354",
		"ey"+generateRandomString(alphanumeric, 20)+".ey"+generateRandomString(alphanumeric, 21)+".",
		"DB_PASSWORD=", "token: ", "discord", "curl -u ", "ana:", "redis://:", "@db", "[secret:jwt]",
		`"`, `'`, `\`, "\n", "\r\n", " ", "<", "é", "%20", `\u0041`, "n", ",")
}

func checkMask(t require.TestingT, content string) string {
	masked, _ := Mask(content, "9081726354")
	require.Equal(t, strings.Count(content, "\n"), strings.Count(masked, "\n"))
	remasked, count := Mask(masked, "9081726354")
	require.Equal(t, masked, remasked)
	require.Zero(t, count)
	if trimmed := strings.TrimSpace(content); json.Valid([]byte(content)) && strings.ContainsAny(trimmed[:1], `{["`) {
		require.True(t, json.Valid([]byte(masked)), "%s\nbecame\n%s", content, masked)
	}
	return masked
}

func TestMaskInvariants(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(listFragments()), 0, 8), func(parts []string) string {
		return strings.Join(parts, "")
	})
	number := rapid.SampledFrom([]int{1, 908172635412345678})
	property.Check(t, func(t *rapid.T) {
		require.NotContains(t, checkMask(t, text.Draw(t, "text")), githubToken)
		value := map[string]any{
			text.Draw(t, "key"): rapid.SliceOfN(text, 0, 4).Draw(t, "list"),
			"discord":           number.Draw(t, "number"),
			"z":                 []any{true, map[string]any{"a": text.Draw(t, "nested")}},
		}
		compact, err := json.Marshal(value)
		require.NoError(t, err)
		indented, err := json.MarshalIndent(value, "", " ")
		require.NoError(t, err)
		require.NotContains(t, checkMask(t, string(compact)), githubToken)
		require.NotContains(t, checkMask(t, string(indented)), "9081726354")
	})
}

func FuzzMask(f *testing.F) {
	for _, fragment := range listFragments() {
		f.Add(fragment)
		f.Add(`{"token": "` + fragment + `"}`)
	}
	f.Fuzz(func(t *testing.T, content string) {
		end := 0
		for _, s := range Find("a.yaml", content) {
			require.True(t, end <= s.Start && s.Start < s.End && s.End <= len(content), "%+v", s)
			end = s.End
		}
		checkMask(t, content)
	})
}
