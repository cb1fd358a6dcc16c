package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	hexDigits    = "0123456789abcdef"
)

// generateRandomString returns a deterministic fake secret.
func generateRandomString(alphabet string, length int) string {
	rng := rand.New(rand.NewPCG(uint64(length), 7))
	out := make([]byte, length)
	for i := range out {
		out[i] = alphabet[rng.IntN(len(alphabet))]
	}
	return string(out)
}

var (
	githubToken = "ghp_" + generateRandomString(alphanumeric, 36)
	awsKey      = "AKIA" + generateRandomString("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16)
	password    = "Tr0ub" + "4dor!x"
	privateKey  = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + generateRandomString(alphanumeric, 64) + "\n" +
		generateRandomString(alphanumeric, 63) + "\n-----END RSA PRIVATE KEY-----"
)

func TestFindSecretRange(t *testing.T) {
	for _, c := range []struct{ rule, before, secret, after string }{
		{"github-pat", "İstanbul: ", githubToken, ""},
		{"aws-access-token", "// ", awsKey, "\r\n"},
		{"private-key", "key:\n", privateKey, "\n"},
		{"generic-api-key", `const apiKey = "`, generateRandomString(alphanumeric, 30), `"`},
		{"gcp-api-key", "Is (", "AIza" + generateRandomString(alphanumeric, 35), ") valid?"},
		{"stripe-access-token", "I use ", "sk_live_" + generateRandomString(alphanumeric, 24), ", but"},
		{"openrouter-api-key", "OPENROUTER_API_KEY=", "sk-or-v1-" + generateRandomString(hexDigits, 64), "\n"},
		{"groq-api-key", "try ", "gsk_" + generateRandomString(alphanumeric, 52), "."},
		{"deepseek-api-key", "try ", "sk-" + generateRandomString(hexDigits, 32), "."},
		{"openai-api-key", "try ", "sk-proj-" + generateRandomString(alphanumeric+"-_", 120), "."},
		{"anthropic-api-key", "try ", "sk-ant-oat01-" + generateRandomString(alphanumeric+"-_", 95), "."},
		{"google-credential", "try ", "GOCSPX-" + generateRandomString(alphanumeric, 28), "."},
		{"url-password", "postgresql://app:", password, "@db.internal/app"},
		{"url-password", "redis://:", "p@ss" + "w0rd#1", "@cache:6379"},
		{"url-token", "https://host/v1?key=", generateRandomString(alphanumeric, 28), "&alt=sse"},
		{"bearer-token", "Authorization: Bearer ", generateRandomString(alphanumeric, 40), "\n"},
		{"env-assignment", "DB_PASSWORD=", password, "\r\n"},
		{"env-assignment", "export SMTP_PASS='", "correct horse " + "battery", "'"},
		{"env-assignment", "I set DB_PASSWORD=", "hunter" + "2", ", and it fails"},
		{"password-literal", `{"password": "`, password, `"}`},
		{"github-pat", "data: ", base64.StdEncoding.EncodeToString([]byte("x " + githubToken)), "\n"},
		{"github-pat", "data: ", hex.EncodeToString([]byte(base64.StdEncoding.EncodeToString([]byte(githubToken)))), "\n"},
		{"private-key", "pem ", url.PathEscape(privateKey), "\n"},
	} {
		for _, path := range []string{"", "src/distance.ts"} {
			content := c.before + c.secret + c.after
			found := Find(path, content)
			if assert.Len(t, found, 1, content) {
				assert.Equal(t, c.rule, found[0].Rule, content)
				assert.Equal(t, c.secret, content[found[0].Start:found[0].End])
				assert.NotEmpty(t, found[0].Description)
			}
		}
	}
}

func TestMaskFalsePositives(t *testing.T) {
	for _, content := range []string{
		"",
		"The key question: should tokens expire, and who keeps the password? Ask them.",
		"Anahtar kelime: güvenlik. La contraseña es obligatoria.",
		"postgresql://localhost/app postgresql://app@localhost:5432/app",
		"postgres://user:password@host/db amqp://guest:guest@mq mysql://root:${DB_PASS}@db",
		"mongodb://u:<password>@host redis://:%s@host https://host:8080?to=ana@example.com",
		"API_KEY=your-api-key-here\nDB_PASSWORD=changeme\nTOKEN=$GITHUB_TOKEN\nSECRET=\nOLD_PWD=/home/app\n",
		"SECRET_KEY=os.environ['X']\nTOKEN=get_token()\nMAX_TOKEN=1000000\nDB_PASSWORD=settings.db_password",
		`env = append(env, "DB_PASSWORD="+password+"x", "TOKEN=", token, "y")`,
		"id 47223179-9330-4259-b66c-f2db26efb20c, commit " + generateRandomString(hexDigits, 40),
		"sk-ant-" + strings.Repeat("x", 40) + " task-" + generateRandomString(hexDigits, 32),
		"It opens with -----BEGIN " + "PRIVATE KEY----- and then, after many lines of encoded text, it closes with -----END PRIVATE KEY-----.",
	} {
		masked, count := Mask(content)
		assert.Equal(t, content, masked)
		assert.Zero(t, count)
	}
}

func TestAllowCommentAppliesOnlyToFiles(t *testing.T) {
	content := githubToken + " // gitleaks:allow\n" + awsKey
	require.Len(t, Find("main.go", content), 1)
	require.Empty(t, Find("node_modules/a/index.js", content))
	masked, _ := Mask(content)
	require.Equal(t, "[secret:github-pat] // gitleaks:allow\n[secret:aws-access-token]", masked)
}

func TestKeyStoreIsFoundByName(t *testing.T) {
	found := Find("certs/client.p12", "")
	require.Len(t, found, 1)
	require.Equal(t, "pkcs12-file", found[0].Rule)
}

func TestFindIsSafeForConcurrentUse(t *testing.T) {
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { assert.Len(t, Find("a.txt", githubToken+"\n"+privateKey), 2) })
	}
	group.Wait()
}

func TestDocumentationKeyIsFileOnly(t *testing.T) {
	key := awsKey[:13] + "EXAMPLE"
	assert.Len(t, Find("a.go", key), 1)
	assert.Empty(t, Find("", key))
}
