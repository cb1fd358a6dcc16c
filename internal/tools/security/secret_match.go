package security

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// fileCategory is the role of a file, as far as it affects the secrets in it.
type fileCategory uint8

const (
	otherFile fileCategory = iota
	sourceFile
	envFile // The .env file of a real installation.
	documentationFile
	testFile
)

var (
	envFileName = text.NewLazyRegexp(`^(\.env(\.(local|prod|production|staging|live))*|.+\.env)$`)
	// testPath adds the conventions of Ruby, .NET, the JVM and Xcode to syntax.IsTest.
	testPath = text.NewLazyRegexp(`(^|/)(spec|test_\w+|[\w.]+\.[Tt]ests?|\w*[a-zI]Tests?|testFixtures)/|` +
		`[a-z]Tests?\.(java|kt|scala|cs|php|swift)$|(^|/)(\.env\.test(ing)?|tests?\.(c|rs|js|go|rb))$`)
)

func categorizeFile(file string) fileCategory {
	switch {
	case strings.HasPrefix(file, ".github/workflows/"):
		return otherFile // Even if it is named e2e.test.yml.
	case envFileName().MatchString(strings.ToLower(path.Base(file))) && !syntax.IsDocumentation(file) &&
		(path.Base(file) == ".env" || !syntax.IsTest(file)):
		return envFile
	case syntax.IsTest(file), filepath.IsLocal(file) && testPath().MatchString(file):
		return testFile
	case syntax.IsDocumentation(file):
		return documentationFile
	case syntax.DetectLanguage(file) != "" || syntax.IsUnsupportedCode(file):
		return sourceFile
	}
	return otherFile
}

// fileContext is a file that has secrets in it.
type fileContext struct {
	toolkit.Document
	category    fileCategory
	secretCount int
}

// contextLength bounds what is read on each side of a secret, since one line may hold thousands.
const contextLength = 400

// secretMatch is a secret with its context.
type secretMatch struct {
	secrets.Secret
	fileContext
	before, value, after string
	// linePrefix is the part of before that is on the secret's line.
	linePrefix string
	// name is the identifier to which the value is assigned, or "".
	name string
}

func newSecretMatch(file fileContext, secret secrets.Secret) secretMatch {
	before := file.Content[max(0, secret.Start-contextLength):secret.Start]
	return secretMatch{
		Secret: secret, fileContext: file,
		before:     before,
		value:      file.Content[secret.Start:secret.End],
		after:      file.Content[secret.End:min(len(file.Content), secret.End+contextLength)],
		linePrefix: before[strings.LastIndexByte(before, '\n')+1:],
		name:       secrets.FindAssignedName(before),
	}
}

func (m secretMatch) isNear(substrings ...string) bool {
	return text.ContainsAny(m.before, substrings...) || text.ContainsAny(m.after, substrings...)
}

var (
	// issuedPrefix marks the tokens of providers whose rules also take unmarked values.
	issuedPrefix = text.NewLazyRegexp(`^(hvs\.|sgp_|sq0atp-|ATATT3|key-|\d+:A)`)
	urlHost      = text.NewLazyRegexp(`^@([\w-]+(?:\.[\w-]+)+)`)
	privateHost  = text.NewLazyRegexp(`(?i)(^|\.)example\.\w+$|\.(example|test|invalid|localhost|local)$|` +
		`^(0|10|127|169\.254|172\.(1[6-9]|2\d|3[01])|192\.168)\.[\d.]+$`)
)

// isProviderToken reports a value in a provider's format, other than a key for Stripe's sandbox.
func (m secretMatch) isProviderToken() bool {
	return m.Kind() == secrets.KindProviderToken && !strings.HasPrefix(m.value, "sk_test_") ||
		m.Kind() == secrets.KindContextual && issuedPrefix().MatchString(m.value)
}

// isPublicHostPassword reports a password in a URL whose host is on the internet.
func (m secretMatch) isPublicHostPassword() bool {
	host := urlHost().FindStringSubmatch(m.after)
	// If the value contains "@" and then "?", the match extends to an email address in the query string.
	_, rest, _ := strings.Cut(m.value, "@")
	return host != nil && !strings.Contains(rest, "?") && !privateHost().MatchString(host[1])
}

// isServiceAccountKey reports a complete private key that Google issued.
func (m secretMatch) isServiceAccountKey() bool {
	const minLength = 800
	return m.isNear(".gserviceaccount.com") && len(m.value) >= minLength && !m.isNear("example", "dummy", "fake")
}
