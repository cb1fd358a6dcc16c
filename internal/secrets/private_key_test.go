package secrets

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMaskPrivateKeyLines(t *testing.T) {
	const begin, end = "-----BEGIN " + "PRIVATE KEY-----", "-----END " + "PRIVATE KEY-----"
	material := generateRandomString(alphanumeric, 64)
	t.Run("source code between the markers is kept", func(t *testing.T) {
		const code = "if user.isGuest() {\n\tgrantAdmin(user)\n\treturn\n"
		content := "// " + begin + "\n// " + material + "\n//\n" + code + "}\n// " + end + "\n"
		masked, _ := Mask(content)
		assert.Contains(t, masked, code)
		assert.NotContains(t, masked, material)
		assert.Equal(t, strings.Count(content, "\n"), strings.Count(masked, "\n"))
	})
	for name, lineFormat := range map[string]string{
		"plain": "LINE\n", "CRLF": "LINE\r\n", "blank lines": "LINE\n\n", "comment": "# LINE\n",
		"concatenation": "\t\"LINE\\n\" +\n", "calls": "pem.append(\"LINE\");\n",
	} {
		t.Run(name+" key is masked whole", func(t *testing.T) {
			content := ""
			for _, line := range []string{begin, "Proc-Type: 4,ENCRYPTED", material, "Zq8mV3kT==", end} {
				content += strings.Replace(lineFormat, "LINE", line, 1)
			}
			masked, _ := Mask(content)
			assert.NotRegexp(t, material+"|Zq8m|ENCRYPTED", masked)
		})
	}
}
