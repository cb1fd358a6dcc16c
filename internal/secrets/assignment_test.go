package secrets

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMaskCredentialAfterName(t *testing.T) {
	for _, template := range []string{
		"The staging db password is @",
		"The staging db password is @, so use that.",
		"I reset the password to \"@\".",
		"The password for the staging db is @.",
		"La contraseña es @",
		"user: ada\npassword: @\n",
		"<password>@</password>",
		"mysql -u root -p@ shop",
		`smtp.login(user, "@")`,
	} {
		for _, value := range []string{"Winter" + "2027", generateRandomString(alphanumeric, 24)} {
			masked, count := Mask(strings.ReplaceAll(template, "@", value))
			require.Equal(t, 1, count, template)
			mask := FindMasks(masked)[0]
			assert.Equal(t, template, masked[:mask.Start]+"@"+masked[mask.End:])
		}
	}
}

func TestNoCredentialAfterName(t *testing.T) {
	for _, content := range []string{
		"The password is required. The password is SHA-256 hashed, and the token is base64-encoded.",
		"The password is argon2id, or the password is 12-character.",
		"The password policy changed in Winter2027.",
		"password = getPwdX509(cfg)\npassword: newValue1\n",
		"DB_PASSWORD:\nBUILD_7F3A=q8Zr3Lm\n",
		"password: ${{ secrets.DB_PW_V2 }}\npassword_file: /run/secrets/db_pw_v2",
		`e=ae(localStorage.getItem("token")),t=ae(Number(localStorage.getItem("x")));m={requiresAuth:!0}},{path:"a"}`,
		`secretKey := []byte{0xD9, 0x1F}; config_keys = ["msvs_cygwin_dirs"]; names = ["KvJumpToKey", "KvFindKeyById"]`,
	} {
		assert.Empty(t, Find("", content), content)
	}
}

func TestFallbackKeepsOtherRulesMatch(t *testing.T) {
	value := generateRandomString(alphanumeric, 30)
	content := `api_key = "` + value + `;x9Qz"`
	found := Find("a.py", content)
	require.Len(t, found, 1)
	assert.Equal(t, "generic-api-key", found[0].Rule)
	assert.Equal(t, value, content[found[0].Start:found[0].End])

	found = Find("a.ipynb", `["login(token=\"hf_`+generateRandomString(alphanumeric[:52], 34)+`\")"]`)
	require.Len(t, found, 1)
	assert.Equal(t, "huggingface-access-token", found[0].Rule)
}
