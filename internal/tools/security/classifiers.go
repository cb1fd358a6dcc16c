package security

import (
	"encoding/base64"
	"encoding/json"
	"path"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/text"
)

// classifiers detect the secrets that do not block. The name of the first match is recorded in the finding.
var classifiers = []struct {
	name    string
	matches func(secretMatch) bool
}{
	{"ciphertext", isCiphertext},
	{"public-value", isPublicValue},
	{"expired-token", isExpiredToken},
	{"non-credential-name", hasNonCredentialName},
	{"placeholder", isPlaceholder},
	{"imitation-token", isFakeToken},
	{"test-fixture", isTestFixture},
	{"weak-value", isWeakValue},
}

// classifySecret returns the name of the classifier that makes m non-blocking, or "" if m blocks.
func classifySecret(m secretMatch) string {
	for _, classifier := range classifiers {
		if classifier.matches(m) {
			return classifier.name
		}
	}
	return ""
}

// ciphertextMarker matches the start of an encrypted or hashed value.
const ciphertextMarker = `encrypted:B|ENC\[\w+,|ENC\(|\$ANSIBLE_VAULT;|vault:v\d+:|AQICAH|\{AQAAAB|` +
	// Pulumi, Travis, kubeseal, OpenSSL, EJSON
	`\bsecure"?: *"?(v1:|AAAB|[\w+/]{40})|Ag[A-D][\w+/]{200}|U2FsdGVkX1|EJ\[1:|` +
	`\$(2[abxy]?|argon2\w+|scrypt|pbkdf2[\w-]*|apr1|[156yP])\$|pbkdf2[_:]sha\d|AQAAAA[EI]AA`

var (
	ciphertext = text.NewLazyRegexp(`^(` + ciphertextMarker + `)`)
	// mavenCiphertext matches the output of mvn --encrypt-password.
	mavenCiphertext = text.NewLazyRegexp(`^\{[\w+/]{40,}=*\}?$`)
	lastToken       = text.NewLazyRegexp(`(secure"?: *"?)?[^\s"'=>]*$`)
)

// isCiphertext checks the value's own marker, so that plaintext in an encrypted file still blocks.
func isCiphertext(m secretMatch) bool {
	if m.Kind() >= secrets.KindPrivateKey {
		return false
	}
	// A rule may have matched only the part after the marker.
	return ciphertext().MatchString(m.value+m.after) || mavenCiphertext().MatchString(m.value) ||
		ciphertext().MatchString(lastToken().FindString(m.linePrefix)+m.value+m.after)
}

var (
	publicPrefix = text.NewLazyRegexp(`^(pk[_.]|phc_|age1|ssh-|AAAA[BC]3Nza|sha\d+[-:]|0x[0-9a-fA-F]{40}$)`)
	sentryHost   = text.NewLazyRegexp(`^@sentry\.[\w.]+/\d+\b`)
	signedLink   = text.NewLazyRegexp(`://\S+\.(jpe?g|png|gif|svg|webp|mp4)\?\w+=$`)
)

// isPublicValue reports whether m is a key or ID that its provider intends to be public.
func isPublicValue(m secretMatch) bool {
	switch {
	case m.Rule == "gcp-api-key":
		return m.isNear(".firebaseapp.com", "mobilesdk_app_id", "GCM_SENDER_ID", "messagingSenderId",
			`"current_key"`) ||
			text.ContainsAny(m.linePrefix, "/maps/api/js", "/maps/embed/", "/youtubei/")
	case m.Rule == "aws-access-token":
		return m.isNear("X-Amz-Signature=", "&Signature=", "private-user-images.") // A presigned URL.
	case text.ContainsAny(m.Rule, "-pub-key", "-public-key"):
		return true
	case m.isProviderToken() || m.Kind() == secrets.KindPrivateKey:
		return false
	}
	return secrets.IsPublicName(m.name) || publicPrefix().MatchString(m.value) ||
		m.Kind() == secrets.KindContextual && strings.HasSuffix(m.Rule, "-id") ||
		m.Kind() == secrets.KindJWT && decodeClaims(m.value).Role == "anon" ||
		m.name == "apiKey" && m.isNear("appId") || // A browser client's settings, such as Algolia's.
		signedLink().MatchString(m.linePrefix) ||
		sentryHost().MatchString(m.after) && strings.Contains(m.linePrefix, "https://")
}

type jwtClaims struct {
	Exp     float64
	Role    any
	payload string
}

// decodeClaims returns zero values for a jwt that cannot be decoded.
func decodeClaims(jwt string) jwtClaims {
	_, rest, _ := strings.Cut(jwt, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(encoded, "="))
	claims := jwtClaims{payload: string(payload)}
	_ = json.Unmarshal(payload, &claims)
	return claims
}

func isExpiredToken(m secretMatch) bool {
	expiry := decodeClaims(m.value).Exp
	return m.Kind() == secrets.KindJWT && expiry != 0 && expiry < float64(time.Now().Unix())
}

var ruleKeyword = text.NewLazyRegexp(`(?i)access|auth|api|cred|key|passw|secret|token`)

// hasNonCredentialName checks the name for the rules that need only a substring such as "api" or "key" in it.
func hasNonCredentialName(m secretMatch) bool {
	// An encoded match starts at the encoded name, so nothing is assigned to it.
	isAssigned := strings.ContainsAny(m.linePrefix[max(0, len(m.linePrefix)-len(`= \"`)):], "=:,>")
	// On a line without a keyword, the name is a column header, and m.name is a neighbouring cell.
	if m.Rule != "generic-api-key" && m.Rule != "url-token" || !isAssigned || !ruleKeyword().MatchString(m.linePrefix) {
		return false
	}
	if strings.EqualFold(m.name, "key") {
		// In JSON, in markup and in a link that is not to an API, a key is usually an id.
		return text.ContainsAny(m.linePrefix, `"key"`, "<", "://") && !strings.Contains(m.linePrefix, "api")
	}
	return !secrets.IsCredentialName(m.name)
}

var (
	elidedKey     = text.NewLazyRegexp(`^[^.]{0,80}\.\.\.`)
	commentPrefix = text.NewLazyRegexp(`(?i)^\s*(//|#|/?\*|<!--|-- |>>> )|\s(//|#) |(example|placeholder)s?["']?\s*[:=]`)
)

func isPlaceholder(m secretMatch) bool {
	switch {
	case m.Kind() == secrets.KindPrivateKey:
		// A key store is known by its file name, and has no value.
		return m.value != "" && (!secrets.HasKeyMaterial(m.value) || elidedKey().MatchString(m.value))
	case m.Kind() == secrets.KindJWT:
		return secrets.IsPlaceholder(decodeClaims(m.value).payload)
	case m.Kind() == secrets.KindProviderToken && m.isProviderToken() || m.Rule == "token-lookalike":
		// A placeholder token in source code or a .env file is likely to be replaced by a real one, so it blocks.
		if (m.category == sourceFile || m.category == envFile) && !commentPrefix().MatchString(m.linePrefix) {
			return false
		}
	}
	return secrets.IsPlaceholder(m.value)
}

var (
	fakeName          = text.NewLazyRegexp(`(?i)fake|dummy|mock|bogus|invalid`)
	detectionTestName = text.NewLazyRegexp(
		`(?i)redact|scrub|saniti[sz]|(secret|credential|security)s?.?(scan|detect|mask|check)|` +
			`(scan|detect|mask).?(secret|credential)`,
	)
)

// isFakeToken reports whether m is a fake provider token in a test or in documentation.
func isFakeToken(m secretMatch) bool {
	const keyPairSize = 2
	isTest := m.category == testFile
	// A test of a secret detector needs several realistic tokens.
	isDetectionTest := isTest && m.secretCount > keyPairSize && detectionTestName().MatchString(path.Base(m.Path))
	return m.isProviderToken() && (isTest || m.category == documentationFile) &&
		(secrets.IsDummyToken(m.value) || isDetectionTest || isTest && fakeName().MatchString(m.name))
}

// isTestFixture reports whether m is in a test file and is not a credential issued by an external service.
func isTestFixture(m secretMatch) bool {
	// A saved web page contains only public values.
	isSavedPage := path.Ext(m.Path) == ".html" || m.Rule == "gcp-api-key" && strings.Contains(m.linePrefix, `\"`)
	isExternal := m.isProviderToken() || m.isServiceAccountKey() ||
		m.isPublicHostPassword() && secrets.IsGenerated(m.value)
	return m.category == testFile && (!isExternal || isSavedPage)
}

// localDefault matches passwords that are typical of local development services.
var localDefault = text.NewLazyRegexp(`^((?i:test|dev|demo|local|postgres|mysql|mariadb|mongo|redis)[\d\W]{0,4}|` +
	`[a-z]{1,12}([-_][a-z]{1,12})*|[a-z]+password)$`)

// isWeakValue reports a value that is not generated, and has no other sign of being in use.
func isWeakValue(m secretMatch) bool {
	switch {
	case m.isProviderToken(), m.Kind() == secrets.KindPrivateKey, m.Kind() == secrets.KindJWT,
		secrets.IsGenerated(m.value),
		m.Rule == "token-lookalike" && secrets.IsPlaceholder(m.value):
		return false
	case m.category == documentationFile, commentPrefix().MatchString(m.linePrefix):
		return true
	case m.isPublicHostPassword():
		return secrets.IsSelfDescribing(m.value)
	case m.category == envFile:
		return localDefault().MatchString(m.value)
	}
	isPassword := m.IsFallback() || strings.Contains(m.Rule, "password") || secrets.IsPasswordName(m.name)
	return !isPassword || !secrets.IsStrongPassword(m.value) || localDefault().MatchString(m.value)
}
