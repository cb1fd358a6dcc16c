package security_test

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/tooltest"
	"github.com/conclave/conclave/run"
)

const (
	generatedValue = "q8Zr3LmT" + "0vXc7NbK2wYd"
	googleKey      = "AIza" + "SyD4q8Zr3LmT0vXc7NbK2wYdh5JpUe9GfRa"
	nonRandomToken = "ghp_" + "q8Zr3LmT0vXcauthenticNbK2wYdh5JpUe9G"
	humanPassword  = "Winter" + "2027!acme"
)

// A fileCase is a file with a secret. In content, <G> stands for generatedValue, and <L> for a long base64 value.
type fileCase struct{ path, content string }

func (c fileCase) scan(t *testing.T) []run.Finding {
	t.Helper()
	long := credentialGenerator{rand.New(rand.NewPCG(5, 6))}.generateString(alphanumeric, 100)
	content := strings.NewReplacer("<G>", generatedValue, "<L>", long).Replace(c.content) + "\n"
	return callTool(t, tooltest.CreateProject(t, map[string]string{c.path: content}), "scan_project", `{}`).Findings
}

func createJWT(claims string) string {
	return "ey" + "JhbGciOiJIUzI1NiJ9." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".<G>"
}

var (
	fullPrivateKey = strings.ReplaceAll(privateKey, keyBody, strings.Repeat(keyBody+"\n", 25)+keyBody)
	twoTokens      = token + "\nAKIA" + "Q7ZR3LMT2VXC7NBK"
)

// classifierCases holds, for each classifier, files that it lowers and similar files that block.
var classifierCases = map[string]struct{ lowered, blocking []fileCase }{
	"ciphertext": {
		lowered: []fileCase{
			{".env", `DB_PASS` + `WORD="encrypted:BD<L>"`},
			{"secrets.json", `"password": "ENC[AES256_GCM,data:<G>,iv:<G>,tag:<G>,type:str]"`},
			{"application.yml", `password: "ENC(<G><G>)"`},
			{"sealed.yaml", "kind: SealedSecret\nspec:\n  encryptedData:\n    password: AgB<L><L>"},
			{"gradle.yml", `password: "{<G>h5Jp<G>=}"`},
			{"users.yml", `password: "$2b$12$<G><G>h5JpUe9GfRa1x"`},
		},
		blocking: []fileCase{
			{".env", "DOTENV_PRIVATE_K" + "EY=<G>"},
			{".env", "TOKEN=encrypted:B " + token},
			{"secrets.yaml", "password: <G>\nsops:\n  mac: ENC[AES256_GCM,data:<G>]"},
			{"sealed.yaml", "kind: SealedSecret\npassword: <G>"},
		},
	},
	"public-value": {
		lowered: []fileCase{
			{"firebase.js", `const c = {apiKey: "` + googleKey + `", authDomain: "shop.firebaseapp.com"}`},
			{"google-services.json", `"current_key": "` + googleKey + `"`},
			{"maps.html", `<script src="https://maps.googleapis.com/maps/api/js?key=` + googleKey + `">`},
			{"search.ts", `export default {appId: "A1", apiKey: "<G>"}`},
			{"site.js", `const captchaSiteKey = "<G>"`},
			{"events.py", `mixpanel_project_token = "<G>"`},
			{"Dockerfile", "ENV GPG_KEY=<G>"},
			{"client.ini", "linkedin_id = " + generatedValue[:14]},
			{"sentry.ini", "https:/" + "/app:<G>@sentry.shop.io/1"},
			{"signed.md", "https://s3.shop.io/a?X-Amz-Credential=AKIA" + "Q7ZR3LMT2VXC7NBK&X-Amz-Signature=1"},
			{"client.js", createJWT(`{"iss":"supabase","role":"anon"}`)},
			{"README.md", "![](https://codecov.io/gh/a/b/graph/badge.svg?token=<G>)"},
		},
		blocking: []fileCase{
			{"maps.js", `const c = {apiKey: "` + googleKey + `"}`},
			{"realm.ini", "- PUBLIC_CLIENT_SEC" + "RET=<G>"},
			{"captcha.py", `RECAPTCHA_SECRET_KEY = "<G>"`},
			{"events.py", `mixpanel_api_secret = "<G>"`},
			{"sentry.ini", "postgres:/" + "/app:<G>@sentry.shop.io/1"},
			{".env", "NEXT_PUBLIC_GITHUB=" + token},
			{".env", "NEXT_PUBLIC_API_K" + "EY=" + token},
		},
	},
	"expired-token": {
		lowered: []fileCase{{"a.js", createJWT(`{"sub":"42","exp":1589298484}`)}},
		blocking: []fileCase{{"a.js", createJWT(`{"sub":"42","exp":9184729301}`)},
			{"a.md", createJWT(`{"sub":"42","n":"a"}`)}},
	},
	"non-credential-name": {
		lowered: []fileCase{
			{"seed.js", `const row = {tokenHash: "<G>"}`},
			{"request.js", `const requestKey = "<G>"`},
			{"vendors.ts", `const PasswordManager = "<G>"`},
			{"rows.json", `{"key": "<G>"}`},
			{"link.py", `chat = "https://shop.io/chat?key=<G>"`},
		},
		blocking: []fileCase{
			{"mail.py", `MAILER_KEY = "<G>"`},
			{"a.py", `key = "<G>"`},
			{"a.ini", "TOKEN_GITHUB = <G>"},
			{"accounts.csv", "user,password\ndeploy,<G>"},
			{"link.py", `url = "https://api.shop.io/v1?key=<G>"`},
		},
	},
	"placeholder": {
		lowered: []fileCase{
			{"compose.yml", "- SECRET_K" + "EY=INSECURE-CHANGE-ME-<G>"},
			{"README.md", "AKIA" + "IOSFODNN7EXAMPLE"},
			{"a.py", "# sk-" + "1234567890abcdef"},
			{"a.js", strings.Replace(privateKey, "\n", "\n...\n", 1)},
			{"a.js", strings.ReplaceAll(privateKey, keyBody, strings.Repeat("key ", 12))},
		},
		blocking: []fileCase{
			{"a.py", "k = 'AKIA" + "IOSFODNN7EXAMPLE'"},
			{".env", "K=sk-" + "1234567890abcdef"},
			{"a.js", "secretAccessKey: 'wJalr" + "XUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY'"},
			{"examples/tls/server.key", privateKey},
		},
	},
	"imitation-token": {
		lowered: []fileCase{
			{"README.md", nonRandomToken},
			{"a_test.go", "sk_" + "live_51Mz982374hskjdf7Qx982374hskjdf"},
			{"a_test.go", "ghp_" + "aB9cD8eF7gH1jK5mN4pQ3rS2tU1vW0xYq8Zr"},
			{"a_test.go", "ghp_" + "q1Zr2LmT3vXc4NbK5wYd6JpUe7GfRa8tHs9B"},
			{"a_test.go", "sk-" + "ant-api03-q8Zr3LmT0vXc7NbK2wYdh5JpUe9GfRa1"},
			{"a_test.go", "gho_" + "16C7e42F292c6912E7710c838347Ae178B4a"},
			{"a_test.go", "fakeToken = " + token},
			{"redact_test.go", twoTokens + "\n" + otherToken},
		},
		blocking: []fileCase{
			{"main.go", "// " + nonRandomToken},
			{"README.md", token},
			{"redact_test.go", twoTokens},
			{"redact.go", twoTokens + "\n" + otherToken},
		},
	},
	"test-fixture": {
		lowered: []fileCase{
			{"a_test.go", `apiKey = "<G>"`},
			{"spec/user_spec.rb", `password = "<G>"`},
			{"Shop.Tests/Login.cs", `password = "<G>";`},
			{".env.test", "API_TOK" + "EN=<G>"},
			{"pkg/testdata/server.key", privateKey},
			{"test/fixtures/page.html", `<div data-key="` + googleKey + `">`},
			{"tests/cassettes/a.yaml", `string: "{\"key\": \"` + googleKey + `\"}"`},
		},
		blocking: []fileCase{
			{"a_test.go", token},
			{"tests/a.py", "postgres:/" + "/app:<G>@db.shop.io/app"},
			{"tests/account.json", fullPrivateKey + "ci@shop.iam.gserviceaccount.com"},
			{"tests/.env", "API_TOK" + "EN=<G>"},
			{".github/workflows/e2e.test.yml", "SESSION_SEC" + "RET=<G>"},
			{"app/dev/db.py", `password = "<G>"`},
			{"ci/env.sh", `password="<G>"`},
			{"demo/app.js", `const apiKey = "<G>"`},
			{"src/mockServer.ts", `const apiKey = "<G>"`},
			{"latest/testimonials.ts", `const apiKey = "<G>"`},
			{"docs/conf.py", "'''Call f(token='<G>') so.'''"},
			{"vendor/bundle.js", strings.Repeat("f();", 200) + `apiKey="<G>"`},
		},
	},
	"weak-value": {
		lowered: []fileCase{
			{".env", "ADMIN_PASS" + "WORD=test123"},
			{"compose.yml", "- DB_PASS" + "WORD=P@ssw0rd"},
			{"compose.yml", "- DB_PASS" + "WORD=S0meVeryHardPassw0rd!2031"},
			{"README.md", `DB_PASSWORD = "` + humanPassword + `"`},
			{"ci.sh", "connect postgres:/" + "/app:shop@localhost/app"},
			{"a.ini", "encryption_key = " + base64.StdEncoding.EncodeToString([]byte("a_not_so_secure_phrase_here"))},
			{"spinner.ts", "const animation = 'sk-" + "circleBounceDelay'"},
		},
		blocking: []fileCase{
			{"app/settings.py", `DB_PASSWORD = "` + humanPassword + `"`},
			{"app/settings.py", `# DB_PASSWORD = "<G>"`},
			{"config/database.yml", "password: Summer" + "2031"},
			{".env", "ADMIN_PASS" + "WORD=summer31"},
			{"deploy.sh", "connect postgres:/" + "/app:sunshine@db.shop.io/app"},
		},
	},
	"scanner-waiver": {
		lowered: []fileCase{{"a.py", `api_key = "<G>"  # pragma: allowlist secret`}},
		blocking: []fileCase{
			{"a.py", `get("` + token + `")  # noqa: S113`},
			{"a.py", `get("` + token + `")  # nosec`},
		},
	},
}

func TestClassifiers(t *testing.T) {
	for name, cases := range classifierCases {
		assertFindings := func(t *testing.T, files []fileCase, severity run.Severity, classifier string) {
			for _, file := range files {
				findings := file.scan(t)
				assert.NotEmpty(t, findings, file)
				for _, finding := range findings {
					assert.Equal(t, []any{severity, classifier}, []any{finding.Severity, finding.Classifier}, file)
				}
			}
		}
		t.Run(name+" lowers", func(t *testing.T) { assertFindings(t, cases.lowered, run.Medium, name) })
		t.Run(name+" does not lower", func(t *testing.T) { assertFindings(t, cases.blocking, run.Critical, "") })
	}
}

func TestNonSecretsDoNotBlock(t *testing.T) {
	for _, file := range []fileCase{
		{"vault.yml", "db_password: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  " + strings.Repeat("6231336539666234", 5)},
		{"secrets.yaml", "password: ENC[AES256_GCM,data:<G>,iv:<G>,tag:<G>,type:str]"},
		{"application.properties", "db.password=ENC(<G><G>)"},
		{"application.yml", "password: '{cipher}<L>'"},
		{"settings.xml", "<password>{<G>h5Jp<G>=}</password>"},
		{".travis.yml", "api_key:\n  secure: <L>="},
		{"Pulumi.prod.yaml", "shop:dbPassword:\n  secure: v1:<G>:<L>"},
		{".env", `DOTENV_PUBLIC_KEY="<L>"`},
		{"form.html", `<input placeholder="ghp_` + strings.Repeat("x", 36) + `">`},
		{"app/migrations/0019.py", `dependencies = [("api", "0018_remove` + `_ping_body")]`},
		{"wallet.ts", `const tokenAddress = '0x` + `36f35796Ca9be2bf150CE0dECc2D8Fab5C4d6E13'`},
		{"a.js", `token = "<G>...x9Qz"`},
	} {
		for _, finding := range file.scan(t) {
			assert.Equal(t, run.Medium, finding.Severity, file)
		}
	}
}

func TestRandomTokensBlockInTests(t *testing.T) {
	const count = 500
	alphabets := map[rune]string{'*': alphanumeric, '^': upperLetters + "234567", '%': hexDigits, '#': digits}
	repeat, random := strings.Repeat, rand.New(rand.NewPCG(3, 4))
	for _, format := range []string{
		"ghp_" + repeat("*", 36), "github_pat_11" + repeat("*", 20) + "_" + repeat("*", 59), "AKIA" + repeat("^", 16),
		"sk-" + repeat("%", 32), "sk-ant-api03-" + repeat("*", 93) + "AA", "sk-or-v1-" + repeat("%", 64),
		"sk-proj-" + repeat("*", 74) + "T3BlbkFJ" + repeat("*", 74), "sk_live_" + repeat("*", 99),
		"AIzaSy" + repeat("*", 33),
		"xoxb-" + repeat("#", 12) + "-" + repeat("#", 13) + "-" + repeat("*", 24),
		"https://hooks.slack.com/services/T" + repeat("^", 10) + "/B" + repeat("^", 10) + "/" + repeat("*", 24),
	} {
		content := strings.Map(func(r rune) rune {
			if alphabet, ok := alphabets[r]; ok {
				return rune(alphabet[random.IntN(len(alphabet))])
			}
			return r
		}, repeat(format+"\n", count))
		blockedCount := 0
		for _, finding := range (fileCase{"tests/client.txt", content}).scan(t) {
			if finding.Severity == run.Critical {
				blockedCount++
			}
		}
		require.GreaterOrEqual(t, blockedCount, count*98/100, format)
	}
}
