package privacy

import (
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/conclave/conclave/internal/ascii"
)

var privateSuffixes = newWordSet("example test invalid local localdomain internal corp lan")

func findEmails(s string) (found []span) {
	for i := range len(s) {
		if s[i] != '@' {
			continue
		}
		start := ascii.SkipBackWhile(s, i, func(c byte) bool { return ascii.IsWord(c) || ascii.IsOneOf(c, ".+-%'") })
		start = ascii.SkipWhile(s, start, func(c byte) bool { return ascii.IsOneOf(c, ".+-'") })
		end := findDomainEnd(s, i+1)
		if start == i || end < 0 || s[start] == '%' {
			continue
		}
		// A login in a URL, an scp target or a git remote has the same form.
		prefix := s[max(0, start-maxCueDistance):start]
		prefix = prefix[:ascii.SkipBackWhile(prefix, len(prefix), func(c byte) bool {
			return ascii.IsWord(c) || ascii.IsOneOf(c, ":.-${}<>!*") || c == consumedByte
		})]
		isLogin := strings.HasSuffix(prefix, "://") ||
			s[start:i] == "git" || ascii.GetByte(s, end) == ':' && ascii.IsOneOf(ascii.GetByte(s, end+1), "/~")
		if !isLogin {
			found = append(found, span{Email, start, end})
		}
	}
	return found
}

// findDomainEnd returns the end of the longest valid domain at start, or -1. The public suffix list distinguishes an
// email address from "icon@2x.png".
func findDomainEnd(s string, start int) int {
	const maxDomainLength = 253
	limited := s[:min(len(s), start+maxDomainLength)]
	domain := strings.ToLower(s[start:ascii.SkipWhile(limited, start, func(c byte) bool {
		return ascii.IsAlnum(c) || ascii.IsOneOf(c, ".-")
	})])
	for ascii.IsAlnum(ascii.GetByte(domain, 0)) {
		dot := strings.LastIndexByte(domain, '.')
		if dot < 0 {
			break
		}
		end := ascii.SkipWhile(domain, dot+1, ascii.IsAlnum)
		suffix := domain[dot+1 : end]
		// For an unlisted suffix, PublicSuffix returns the last label, with icann false.
		public, icann := publicsuffix.PublicSuffix(domain[:end])
		if ascii.IsLetter(ascii.GetByte(suffix, 0)) && (icann || public != suffix || privateSuffixes.has(suffix)) {
			return start + end
		}
		domain = domain[:dot]
	}
	return -1
}

var (
	ipCues      = newWordSet("ip ipv addr address host server client from direccion adresi")
	versionCues = newWordSet(
		"version versions ver v release build rev revision firmware section sections clause chapter oid rfc surum surumu seccion upgrade upgraded",
	)
	// publicResolvers are well-known DNS servers, which are not personal data.
	publicResolvers = newWordSet("8.8.8.8 8.8.4.4 1.1.1.1 1.0.0.1 9.9.9.9")
)

func findIPAddresses(s string) (found []span) {
	isAddressByte := func(c byte) bool {
		return ascii.IsHexDigit(c) || c == '.' || c == ':'
	}
	for i := 0; i < len(s); i++ {
		end := ascii.SkipWhile(s, i, isAddressByte)
		if end-i >= len("1.2.3.4") {
			if v6, ok := matchIPv6(s, i, end); ok {
				found = append(found, v6)
			} else {
				found = append(found, findIPv4Addresses(s, i, end)...)
			}
		}
		i = end
	}
	return found
}

func matchIPv6(s string, start, end int) (span, bool) {
	if strings.Count(s[start:end], ":") < 2 {
		return span{}, false
	}
	if ascii.IsWord(ascii.GetByte(s, start-1)) { // The run began inside a label such as "src:".
		start += strings.IndexByte(s[start:end], ':') + 1
	}
	end = start + len(strings.TrimRight(s[start:end], "."))
	if ascii.GetByte(s, end-1) == ':' && ascii.GetByte(s, end-2) != ':' {
		end--
	}
	address, err := netip.ParseAddr(s[start:max(start, end)])
	// Allocated addresses start with four hexadecimal digits, unlike identifiers such as "a::b".
	ok := err == nil && strings.IndexByte(s[start:end], ':') == 4 && !ascii.IsWord(ascii.GetByte(s, end)) &&
		strings.ContainsAny(s[start:end], "0123456789") && !address.IsMulticast() && ascii.GetByte(s, end-1) != ':'
	return span{IPAddress, start, end}, ok
}

func findIPv4Addresses(s string, from, to int) (found []span) {
	for start := from; start < to; start++ {
		if !ascii.IsDigit(s[start]) {
			continue
		}
		next := ascii.SkipWhile(s, start, func(c byte) bool { return ascii.IsDigit(c) || c == '.' })
		end := start + len(strings.TrimRight(s[start:next], "."))
		if strings.Count(s[start:end], ".") == 3 && isHost(s, start, end) {
			found = append(found, span{IPAddress, start, end})
		}
		start = next
	}
	return found
}

// isHost reports whether s[start:end] is a host address that could identify a person.
func isHost(s string, start, end int) bool {
	address, err := netip.ParseAddr(s[start:end])
	if err != nil || !address.IsGlobalUnicast() || publicResolvers.has(s[start:end]) {
		return false
	}
	before, after := ascii.GetByte(s, start-1), ascii.GetByte(s, end)
	if ascii.IsWord(before) || ascii.IsWord(after) || before == '.' && ascii.IsAlnum(ascii.GetByte(s, start-2)) {
		return false
	}
	parts, cues := address.As4(), getWordsBefore(s, start)
	switch {
	case parts[0] == 0 || parts[0] >= 240, parts[3] == 0 && after == '/', versionCues.hasAnyOfFirst(cues, 1):
		return false
	case address.IsPrivate() || ipCues.hasAnyOfFirst(cues, 3) && !versionCues.hasAnyOfFirst(cues, 4):
		return true
	}
	looksLikeVersion := parts[0] < 20 && slices.Max(parts[:]) < 40 || parts[3] == 0 || parts[0] < 20 && parts[1] == 0 ||
		ascii.IsOneOf(before, "-/") && ascii.IsLetter(ascii.GetByte(s, start-2)) && parts[1] == 0 ||
		ascii.IsOneOf(after, "-+~") && ascii.IsAlnum(ascii.GetByte(s, end+1)) && parts[0] < 20
	return !looksLikeVersion
}
