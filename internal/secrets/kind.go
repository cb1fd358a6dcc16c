package secrets

// Kind classifies a rule by its evidence. A greater Kind is more specific.
type Kind int

// The kinds, in ascending order of specificity.
const (
	// KindGeneric secrets are matched by syntactic context, such as a preceding "password =".
	KindGeneric Kind = iota
	// KindJWT secrets are JSON Web Tokens, which do not identify a provider.
	KindJWT
	// KindContextual secrets have no distinctive prefix, and are matched by a provider's name nearby.
	KindContextual
	// KindPrivateKey covers key files and key stores.
	KindPrivateKey
	// KindProviderToken secrets have the token format of one provider.
	KindProviderToken
)

// Kind classifies the rule that found s.
func (s Secret) Kind() Kind {
	switch s.Rule {
	case "generic-api-key", "env-assignment", "password-literal", "credential-literal",
		"url-password", "url-token", "bearer-token", "token-lookalike",
		"curl-auth-header", "curl-auth-user", "hashicorp-tf-password", "kubernetes-secret-yaml", "nuget-config-password":
		return KindGeneric
	case "jwt", "jwt-base64":
		return KindJWT
	case "private-key", "pkcs12-file":
		return KindPrivateKey
	}
	if getRuleSet().isFallback[s.Rule] {
		return KindGeneric
	}
	if getRuleSet().isContextual[s.Rule] {
		return KindContextual
	}
	return KindProviderToken
}

// HasKeyMaterial distinguishes a private key from text that quotes only its BEGIN and END lines.
func HasKeyMaterial(text string) bool { return keyMaterial.match(text) }

var keyMaterial = newPatternList(`[A-Za-z0-9+/]{24}`)
