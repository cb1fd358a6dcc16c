package secrets

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/text"
)

// commonSuccessors lists, from a to z, the letters that often come next in an English word.
var commonSuccessors = [26]string{
	"bcdgiklmnprstuvy", "aeiloruy", "acehiklortu", "abeimorsu", "acdeflmnprstvwxy", "aefiloru", "aehilorsu", "aeiot",
	"acdefglmnorstv", "aeosu", "aeis", "adeilostuy", "abeimopuy", "acdegiost", "bcdfgklmnoprstuvw", "aehiloprtu", "u",
	"acdeimnorstuvy", "aceghiopqstuw", "aehiorstuy", "abcdeilmnprst", "aeio", "aehio", "apt", "eops", "e",
}

var (
	leetspeak = strings.NewReplacer("0", "o", "1", "i", "3", "e", "4", "a", "5", "s", "@", "a", "$", "s")

	placeholderWords = []string{
		"Example", "Sample", "Dummy", "Fake", "Mock", "Placeholder", "Redacted", "Changeme", "Change-me", "Change_me",
		"Your", "Xxxx",
	}
	// humanPasswordPattern matches a word with a number or a symbol attached.
	humanPasswordPattern = newPatternList(`^[\d!@#$%&*]*\pL[\pL\d!@#$%^&*?+_.-]*$`)
	// technicalTerm matches the names with digits that follow the word "password" in code and in prose.
	technicalTerm = newPatternList(
		`(?i)^(sha-?\d|md\d|argon2|pbkdf2|base\d\d|utf-?\d|aes-?\d|rsa|hmac|scram|oauth|u?int\d|float\d|` +
			`n?varchar|pkcs|x509|rfc|iso-?\d|cve-|cwe-|v\d|0x|\d+-?(bit|byte|char|digit|day|px))`,
	)
)

// IsGenerated distinguishes a random value from words, including words in camel case or leetspeak.
func IsGenerated(value string) bool {
	const minHexLength, minRarePairs, minDistinctBytes = 16, 5, 7
	value = unescapePercent(value)
	decoded, err := base64.StdEncoding.DecodeString(value)
	if err == nil && !bytes.ContainsFunc(decoded, func(r rune) bool { return r < '\n' || r > '~' }) {
		value = string(decoded)
	}
	isHex := len(value) >= minHexLength && strings.Trim(value, "0123456789abcdefABCDEF-") == ""
	// About seven pairs in ten are rare in a random value, and one in ten in words.
	pairCount, rareCount := countRarePairs(value)
	return (isHex || rareCount >= minRarePairs && rareCount*5 > pairCount*2) &&
		len(slices.Compact(slices.Sorted(slices.Values([]byte(value))))) >= minDistinctBytes &&
		!IsPlaceholder(value) && !strings.Contains(value, "...")
}

// countRarePairs counts the adjacent characters of value, and those that are rare in English identifiers.
func countRarePairs(value string) (pairCount, rareCount int) {
	letters := leetspeak.Replace(value)
	for i := 1; i < len(value); i++ {
		a, b := value[i-1], value[i]
		if a == b || max(a, b) > '~' || strings.ContainsAny(value[i-1:i+1], " -_./:") ||
			ascii.IsDigit(a) && ascii.IsDigit(b) {
			continue
		}
		pairCount++
		if !isCommonPair(letters[i-1]|0x20, letters[i]|0x20) || ascii.IsLower(a) && ascii.IsUpper(b) {
			rareCount++
		}
	}
	return pairCount, rareCount
}

// isHumanPassword reports a password of the kind that a person picks, such as a word and a year.
func isHumanPassword(value string, minLength int) bool {
	return len(value) >= minLength && strings.ContainsAny(value, "0123456789") &&
		humanPasswordPattern.match(value) && !technicalTerm.match(value) && !placeholderPattern.match(value)
}

// IsStrongPassword reports a chosen password that meets a typical complexity policy,
// and is neither a placeholder nor a variation of a word such as "password".
func IsStrongPassword(value string) bool {
	const minLength = 8
	hasBothCases := strings.ContainsFunc(value, unicode.IsUpper) && strings.ContainsFunc(value, unicode.IsLower)
	return isHumanPassword(value, minLength) && (hasBothCases || strings.ContainsAny(value, "!@#$%^&*?")) &&
		!IsSelfDescribing(value)
}

// IsSelfDescribing reports a value that names its own purpose, such as "P@ssw0rd" or "admin-secret".
func IsSelfDescribing(value string) bool {
	words := leetspeak.Replace(strings.ToLower(unescapePercent(value)))
	return IsPlaceholder(value) || text.ContainsAny(words, "pass", "word", "secret", "test", "token", "key")
}

// minRunLength is the length of a pattern that a random value almost never has.
const minRunLength = 6

// IsPlaceholder reports a word such as "example" in value, or a run such as "000000" or "abcdef".
// "test" does not count, as it is part of real Stripe keys.
func IsPlaceholder(value string) bool {
	for _, word := range placeholderWords {
		if text.ContainsAny(value, word, strings.ToLower(word), strings.ToUpper(word)) {
			return true
		}
	}
	// Real tokens hold runs of A, which are zero bytes in base64.
	return hasRun(value, func(a, b byte) bool { return a == b && a != 'A' && a > ' ' }, minRunLength) ||
		hasRun(value, func(a, b byte) bool { return b|0x20 == a|0x20+1 }, minRunLength)
}

var (
	// documentedFragments are parts of the tokens in GitHub's and AWS's manuals, which tests copy and alter.
	documentedFragments = []string{"16C7e42F292c", "wJalrXUtnFEMI", "uV3F3YluFJax"}
	// shortToken matches tokens that are shorter than any that their provider issues.
	shortToken = newPatternList(`^(sk-ant-.{0,80}|sk-proj-.{0,47}|xox[a-z]-[\d-]+\w{0,19})$`)
)

// IsDummyToken reports an imitation of a provider's token, using weaker heuristics than IsPlaceholder.
func IsDummyToken(token string) bool {
	if text.ContainsAny(token, documentedFragments...) || shortToken.match(token) {
		return true
	}
	if strings.Contains(token, "eyJ") {
		return false // Encoded JSON repeats itself.
	}
	// Skip the provider's fixed text, which is in a prefix or a URL.
	if strings.Contains(token, ".com/") {
		token = token[strings.LastIndexByte(token, '/')+1:]
	}
	filterBytes := func(keep func(byte) bool) string {
		return string(slices.DeleteFunc([]byte(toLowerASCII(token)), func(c byte) bool { return !keep(c) }))
	}
	isAscending, isDescending := func(a, b byte) bool { return b == a+1 }, func(a, b byte) bool { return a == b+1 }
	letters, digits := filterBytes(ascii.IsLower), filterBytes(ascii.IsDigit)
	return hasRun(token[len(token)/4:], isCommonPair, minRunLength+1) || hasRepeat(token) ||
		hasRun(letters, isAscending, minRunLength) || hasRun(digits, isAscending, minRunLength) ||
		hasRun(digits, isDescending, minRunLength)
}

// hasRun reports length bytes in a row, each of which continues the one before.
func hasRun(text string, continues func(a, b byte) bool, length int) bool {
	run := 1
	for i := 1; i < len(text) && run < length; i++ {
		run++
		if !continues(text[i-1], text[i]) {
			run = 1
		}
	}
	return run >= length
}

func hasRepeat(token string) bool {
	seen := map[string]bool{}
	for i := range len(token) - minRunLength {
		// Real tokens hold runs of A, and the ids in one can share their first digits.
		substring := token[i : i+minRunLength+1]
		if seen[substring] && !strings.Contains(substring, "AAA") && strings.Trim(substring, "0123456789-") != "" {
			return true
		}
		seen[substring] = true
	}
	return false
}

// isCommonPair reports two lower-case letters that are often adjacent in English.
func isCommonPair(a, b byte) bool {
	return ascii.IsLower(a) && strings.IndexByte(commonSuccessors[a-'a'], b) >= 0
}

func unescapePercent(value string) string {
	if unescaped, err := url.PathUnescape(value); err == nil {
		return unescaped
	}
	return value
}
