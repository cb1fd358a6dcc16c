package secrets

import (
	"strings"
	"unicode"
)

// buildCustomRules returns the rules for credentials that gitleaks does not detect.
func buildCustomRules() []*rule {
	newKeyRule := func(id, provider, regex string, keywords ...string) *rule {
		return &rule{
			ID: id, Description: "A key for " + provider + ".",
			Regex: `\b(` + regex + `)`, Keywords: keywords, Entropy: 3, accept: hasMixedCharacters,
		}
	}
	return []*rule{
		newKeyRule("anthropic-api-key", "Anthropic", `sk-ant-[\w-]{32,}`, "sk-ant-"),
		newKeyRule("deepseek-api-key", "DeepSeek", `sk-[a-f0-9]{32}\b`, "sk-"),
		newKeyRule("openai-api-key", "OpenAI", `sk-(?:proj|svcacct|admin|None)-[\w-]{32,}|sk-[A-Za-z0-9]{32,}`, "sk-"),
		newKeyRule("openrouter-api-key", "OpenRouter", `sk-or-v\d-[A-Za-z0-9]{32,}`, "sk-or-"),
		newKeyRule("groq-api-key", "Groq", `gsk_[A-Za-z0-9]{40,}`, "gsk_"),
		newKeyRule(
			"google-credential",
			"Google",
			`GOCSPX-[\w-]{28,}|ya29\.[\w.-]{40,}[\w-]|AQ\.Ab[\w-]{40,}`,
			"gocspx-",
			"ya29.",
			"aq.ab",
		),
		{
			ID: "private-key", Description: "A private key, or the start of one.",
			Regex:    `-----BEGIN[ A-Z0-9]{0,30}PRIVATE KEY-----(?:\s+[A-Za-z0-9+/=]{40,})+`,
			Keywords: []string{"-----begin"}, Entropy: 3.5,
		},
		{
			ID: "url-password", Description: "A password in a connection URL.",
			Regex:    `://[^\s:/?#"'<>\\\x60]{0,64}:([^\s/"'<>\\\x60]{4,128})@[\w\[]`,
			Keywords: []string{"://"}, accept: isURLPassword,
		},
		{
			// gitleaks' rule of this name sees only the last command on a line.
			ID: "curl-auth-user", Description: "A password given to curl.",
			Regex:    `\bcurl [^\n;&|]{0,200}?(?:-u|--user)[ =]["']?[\w.@-]{1,64}:([^\s"'\\\x60;]{6,128})`,
			Keywords: []string{"curl "}, Entropy: 2, accept: hasMixedCharacters,
		},
		{
			ID: "url-token", Description: "A credential in a URL's query.",
			Regex:    `(?i)[?&](?:api_?key|key|(?:access_|auth_|refresh_)?token|(?:client_)?secret)=([\w.~%+-]{19,}\w)`,
			Keywords: []string{"key=", "token=", "secret="}, Entropy: 3.5, accept: hasMixedCharacters,
		},
		{
			ID: "bearer-token", Description: "A credential in an Authorization header.",
			Regex:    `(?i)authorization["']?[:=] ?["']?(?:bearer|basic|token) ([\w.~+/-]{19,}\w=*)`,
			Keywords: []string{"authorization"}, Entropy: 3.5, accept: hasMixedCharacters,
		},
		{
			// A quote followed by punctuation ends a string literal in code, so it does not start a value.
			ID:          "env-assignment",
			Description: "A credential assigned to an environment variable.",
			Regex: `(?:PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|SECRET|TOKEN|APIKEY|(?:API|SECRET|ACCESS|PRIVATE|ENCRYPTION|SIGNING|MASTER)_KEY)=` +
				`(?:"([^\s"'\\,+.;:)\]}][^\n"\\]{5,199})"|'([^\s"'\\,+.;:)\]}][^\n'\\]{5,199})'|([^\s"'\\\x60(\[{]{5,199}[^\s"'\\\x60()\[{.,;])[.,;)]*(?:[\s"'\x60]|$))`,
			Keywords: []string{"password=", "passwd=", "passphrase=", "_pass=", "_pwd=", "secret=", "token=", "key="},
			accept:   isEnvCredential,
		},
		{
			ID: "password-literal", Description: "A password written out.",
			Regex:    `(?i)passw(?:or)?d["']? ?(?::=|=>|[:=]) ?["']([^\s"'\\]{8,64})["']`,
			Keywords: []string{"password", "passwd"}, accept: isComplexPassword,
		},
		{
			ID: "credential-literal", Description: "A credential given as a typed value, an entry or a fallback.",
			Regex: `(?i)(?:secret|passw(?:or)?d|token|(?:api|access|private|secret|encryption|signing)_?key)` +
				`(?:: ?\w{1,8} ?=| string =|["']\] ?=|(?:["'][\])])? ?(?:\|\||\?\?|or )) ?["']([^\s"'\\]{12,128})["']`,
			Keywords: []string{"secret", "passw", "token", "apikey", "_key", "accesskey", "privatekey", "encryptionkey",
				"signingkey"},
			Entropy: 3.5, accept: hasMixedCharacters,
		},
		{
			ID:          "aws-secret-key",
			Description: "An AWS secret access key.",
			Regex:       `(?i)(?:aws_?secret(?:_?key)?|secret_?access_?key)["']? *(?::=|=>|[:=]) *["']?([a-z0-9/+]{40})(?:["'\s,;]|$)`,
			Keywords:    []string{"aws_secret", "awssecret", "secret_access", "secretaccess"},
			Entropy:     4,
			isFileOnly:  true,
		},
		{
			// gitleaks ignores documentation keys, and tokens that have low entropy or the wrong length.
			ID:          "token-lookalike",
			Description: "A value in the form of a provider's token.",
			Regex: `\b(AKIA[A-Z0-9]{16}\b|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\d\w{29,}|glpat-[\w-]{20,}|[sr]k_live_[A-Za-z0-9]{16,}|` +
				`sk-(?:proj-|ant-api\d\d-)?[A-Za-z0-9]{16,}|xox[bp]-\d[\w-]{20,}|AIzaSy[\w-]{30,})`,
			Keywords: []string{"akia", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "k_live_",
				"sk-", "xoxb-", "xoxp-", "aizasy"},
			accept:     isNotPlaceholder,
			isFileOnly: true,
		},
		{
			ID: "credential-assignment", Description: "A value that follows a credential's name.",
			Keywords: nameKeywords, find: findAssignments, isFallback: true,
		},
		{
			ID: "command-password", Description: "A password given to a command or an SQL statement.",
			Regex: `(?:(?:mysql|mariadb|sshpass|docker login|podman login|az login|mongo|sqlcmd)[^\n;&|]*? -[pP] ?|` +
				`redis-cli[^\n;&|]*? -a |(?i:identified (?:with \w+ )?by ))["']?([^\s"'\\\x60]{8,})`,
			Keywords: []string{"mysql", "mariadb", "sshpass", " login ", "mongo", "sqlcmd", "redis-cli", "identified "},
			accept:   isPositionalPassword, isFallback: true,
		},
		{
			ID: "login-password", Description: "A password that follows a user name in a call.",
			Regex: `(?i)(?:login|auth|authenticate|authentication|credentials?|connect|connection|pdo)(?: ?[=:] ?[(\[{]|\()` +
				`(?:[^\n(),]+, ?)+?["']([^\s"'\\]{8,})["'](?:[)\]}]|, ?["']\w+["']\))`,
			Keywords: []string{"login(", "auth", "credential", "connect(", "connection(", "pdo("},
			accept:   isPositionalPassword, isFallback: true,
		},
	}
}

var (
	// placeholderPattern matches a substitute for a credential: a variable, a path, a format verb, repeated filler
	// characters, or only words such as "your-key".
	placeholderPattern = newPatternList(
		`^[$<{\[(/~=]|^\./|^%[a-zA-Z(\[]|\$[{(]|\{\{|\{\w*\}|^[A-Z]+(?:_[A-Z]+)+$|\.\.\.|…|\*\*\*|(?i:xxxx)`,
		`(?i)^(?:my|your|our|the|an?|some|new|old|top|super|very|not|real|own|put|insert|enter|goes|here|in|for|to|me|it|this|`+
			`db|database|user(?:name)?|admin|root|guest|postgres|mysql|redis|mongo|app|api|access|auth|client|private|sk|`+
			`pass(?:word|wd|phrase)?|pwd?|secret|token|key|value|string|change|replace|example|sample|dummy|fake|mock|`+
			`test(?:ing)?|demo|dev|local|prod(?:uction)?|default|placeholder|redacted|hidden|masked|required|optional|`+
			`secure|strong|random|invalid|wrong|none|null|empty|undefined|true|false|foo|bar|baz|x|[-_ .*#])+$`,
		`(?i)^your|[-_]here$|^change[-_ ]?(?:me|this)|^(?:123456?7?8?9?0?|abc123|1234)$`,
	)
	// referencePattern matches the name or the address of a credential.
	referencePattern  = newPatternList(`^[A-Za-z]+(?:[._:/ -]+[A-Za-z]+)+$|^\w+://`)
	portSuffixPattern = newPatternList(`^\d+[?#,;&|]`)
)

// hasMixedCharacters distinguishes a generated key from hyphenated words.
func hasMixedCharacters(_, secret string) bool {
	tail := secret[len(secret)/3:]
	hasBothCases := tail != strings.ToLower(tail) && tail != strings.ToUpper(tail)
	return (hasBothCases || strings.ContainsFunc(tail, unicode.IsDigit)) && !placeholderPattern.match(secret)
}

// isNotPlaceholder rejects a secret that matches placeholderPattern.
func isNotPlaceholder(_, secret string) bool { return !placeholderPattern.match(secret) }

func isURLPassword(match, secret string) bool {
	user, _, _ := strings.Cut(strings.TrimPrefix(match, "://"), ":")
	return secret != user && secret != "x-oauth-basic" && !portSuffixPattern.match(secret) &&
		!placeholderPattern.match(secret)
}

func isEnvCredential(match, secret string) bool {
	name, _, _ := strings.Cut(match, "=")
	if placeholderPattern.match(secret) {
		return false
	}
	if strings.Contains(name, "PASS") {
		return !strings.Contains(secret, ".") || !referencePattern.match(secret)
	}
	return !referencePattern.match(secret) && strings.ContainsFunc(secret, unicode.IsLetter)
}

// isComplexPassword requires a letter, a digit and a symbol. gitleaks' generic rule stops at symbols, and weaker
// values are mostly field names and test data.
func isComplexPassword(_, secret string) bool {
	return strings.ContainsFunc(secret, unicode.IsLetter) && strings.ContainsFunc(secret, unicode.IsDigit) &&
		strings.ContainsAny(secret, "!@#$%^&*?") && !placeholderPattern.match(secret)
}

func isPositionalPassword(_, secret string) bool {
	return !nonLiteral.match(secret) &&
		(len(secret) >= minGeneratedLength && IsGenerated(secret) || IsStrongPassword(secret))
}
