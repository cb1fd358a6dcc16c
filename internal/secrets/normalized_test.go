package secrets

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFindNormalized(t *testing.T) {
	openAIKey := "sk-proj-" + generateRandomString(alphanumeric, 48)
	huggingFaceToken := "hf_" + generateRandomString("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", 34)
	for name, test := range map[string]struct{ path, before, secret, after string }{
		"after a colour code":  {"", "\x1b[32m", openAIKey, "\x1b[0m"},
		"after a word":         {"", "using\x1b[32m", openAIKey, "\x1b[0m"},
		"colour code in a log": {"build.log", `{"line":"\u001b[1;32m`, openAIKey, `\u001b[0m"}`},
		"split by a tag":       {"", "<p>", awsKey[:9] + "<wbr>" + awsKey[9:], "</p>"},
		"soft line break":      {"", "Use ", awsKey[:9] + "=\r\n" + awsKey[9:], " today"},
		"notebook cell":        {"a.ipynb", `{"source": ["login(token=\"`, huggingFaceToken, `\")\n"]}`},
		"CSV column":           {"", "user,password\nada,", password, "\n"},
		"SQL column":           {"", "INSERT INTO users (name, api_key) VALUES ('ada', '", generateRandomString(alphanumeric, 30), "');"},
	} {
		t.Run(name, func(t *testing.T) {
			content := test.before + test.secret + test.after
			found := Find(test.path, content)
			require.Len(t, found, 1)
			assert.Equal(t, test.secret, content[found[0].Start:found[0].End])
		})
	}
}

func TestFindNormalizedKeepsPlainMatchInFile(t *testing.T) {
	value := generateRandomString(alphanumeric, 30)
	content := "token = " + value + " \ntoken = " + strings.ToLower(value) + "=\n" + value + "\n"
	for _, secret := range Find("notes.txt", content) {
		assert.NotContains(t, content[secret.Start:secret.End], "\n")
	}
}

func TestFindNormalizedIgnoresEmptyAssignments(t *testing.T) {
	assert.Empty(t, Find(".env.example", "API_TOKEN=\nHOST=\nSECRET_KEY=\n\nDB_PASSWORD=\n# a comment\n"))
}
