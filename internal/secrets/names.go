package secrets

import (
	"strings"
	"unicode"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/text"
)

// nameKeywords lists substrings, at least one of which occurs in every credential name.
var nameKeywords = []string{
	"pass", "pw", "psk", "secret", "token", "key", "cred", "auth", "bearer", "contraseña", "parola", "şifre",
}

// These match a name in the form that toSnakeCase gives.
var (
	passwordName = newPatternList(`(passw(or)?d|passphrase|pwd|(^|_)(pw|psk)|(^|_|db|smtp|require|store|key)pass|` +
		`contraseña|parola|şifre)(_|$)`)
	// A qualifier may follow, as in TOKEN_GITHUB, but names such as KEY_DOWN and AUTH_MODE are too common.
	tokenName = newPatternList(
		`(secret|token|credential|creds|[a-z]_?key)s?(_|$)|(^|_)(o?auth|authorization|bearer)(_header)?$`,
	)
	// nonSecretName matches a property of a credential, a lookup key, or a token that grants nothing.
	nonSecretName = newPatternList(
		`_(u?u?ids?|guid|name|hash(ed)?|digest|sha|checksum|fingerprint|file|path|dir|ur[il]|arn|ref|` +
			`address|type|field|label|text|message|pattern|regex|format|chars|alphabet|manager|version|algorithm|prefix)$|` +
			`(cache|request|row|sort|partition|primary|foreign|idempotency|object|storage|message|translation|i_n|lookup|` +
			`unique|item|node|entry|map|index|group|type|context|issue|project|hot|mon|tur|socket|host)_?keys?(_|$)|` +
			`(csrf|xsrf|page|next|continuation|sync|cancellation|verification)_?token|hashed`,
	)
	publicName = newPatternList(
		`public|publishable|(^|_)pub_?key|site_?key|captcha_key$|gpg_keys?$|application_server_key|` +
			`(mixpanel|amplitude)_(project_)?(token|api_?key)$`,
	)
)

// toSnakeCase keeps the letters of name, so "db.APIKey2" gives "db_api_key".
func toSnakeCase(name string) string {
	spaced := make([]byte, 0, 2*len(name))
	for i, c := range []byte(name) {
		if i > 0 && ascii.IsUpper(c) && (ascii.IsLower(name[i-1]) || i+1 < len(name) && ascii.IsLower(name[i+1])) {
			spaced = append(spaced, ' ')
		}
		spaced = append(spaced, c)
	}
	words := strings.FieldsFunc(strings.ToLower(string(spaced)), func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.Join(words, "_")
}

// IsCredentialName reports an identifier or a key that names a password, a token or a key.
func IsCredentialName(name string) bool {
	name = toSnakeCase(name)
	return (passwordName.match(name) || tokenName.match(name)) && !nonSecretName.match(name)
}

// IsPasswordName reports a name for a credential that a person may have chosen.
func IsPasswordName(name string) bool { return passwordName.match(toSnakeCase(name)) }

// IsPublicName reports a name for a key that is meant to be published.
func IsPublicName(name string) bool {
	name = toSnakeCase(name)
	return publicName.match(name) && !passwordName.match(name) && !text.ContainsAny(name, "secret", "private")
}

// isConnector reports a lower-case word that can occur between a name and its value:
// a type, a string prefix, a wrapper, a fallback, an attribute or a verb.
func isConnector(word string) bool {
	switch word {
	case "string", "str", "static", "optional", "const", "as", "byte", "nsstring", "char", "b", "r", "u", "l", "n",
		"new", "from", "secretstr", "secret", "convertto", "securestring", "cdata", "some", "to_string", "decode",
		"or", "unwrap_or", "unwrap_or_else", "orelse", "getorelse", "_", "default", "defaultvalue", "equals",
		"value", "android", "type", "sensitive", "true", "content", "td", "code", "basic",
		"is", "was", "to", "now", "still", "currently", "es":
		return true
	}
	return false
}

// FindAssignedName returns the name to which the value that follows prefix is assigned, or "".
func FindAssignedName(prefix string) string {
	end := len(prefix)
	for end > 0 && len(prefix)-end < maxGapLength {
		start := end
		for start > 0 && ascii.IsName(prefix[start-1]) {
			start--
		}
		name := strings.Trim(prefix[start:end], ".-")
		isEscape := start > 0 && prefix[start-1] == '\\' && len(name) == 1
		if name != "" && !isEscape && (!isConnector(strings.ToLower(name)) || strings.EqualFold(name, "secret")) {
			return name
		}
		end = min(start, end-1)
	}
	return ""
}
