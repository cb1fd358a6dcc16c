package security

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
)

const (
	weakCipherMessage   = "DES, RC4, Blowfish and ECB mode do not keep data secret; use AES-GCM or ChaCha20-Poly1305."
	passwordHashMessage = "A password is hashed with MD5 or SHA-1; use argon2, scrypt or bcrypt."
)

var (
	weakHashName   = text.NewLazyRegexp(`^(?i:md[45]|sha-?1)$`)
	weakCipherName = text.NewLazyRegexp(`^(?i:(3?des|rc[24]|bf|blowfish)\b.*|.*-ecb)$`)
)

func (s *site) checkCrypto() {
	switch n := s.node; {
	case s.kind == callSite:
		s.checkWeakAlgorithm(n, s.calleeName)
	case s.kind == memberSite && (n.Text == "MODE_ECB" || n.Text == "ECB" && n.Child(0).Text == "mode"):
		s.addMatch(n, false, weakCipherMessage)
	}
}

// checkWeakAlgorithm reports calls that construct a weak hash or cipher.
func (s *site) checkWeakAlgorithm(n *syntax.Node, name string) {
	method, algorithm := name[strings.LastIndexByte(name, '.')+1:], ""
	if n.Child(1).Is(syntax.String) {
		algorithm = n.Child(1).Text
	}
	switch {
	case s.isWeakHash(n, name, method, algorithm):
		if s.storesPassword(n.Children[1:]) {
			s.addMatch(n, true, passwordHashMessage)
		} else {
			s.addMatch(n, false, "MD5 and SHA-1 have collisions; use SHA-256 wherever the hash protects something.")
		}
	case method == "update" && n.Child(0).Child(0).Is(syntax.Call) && s.storesPassword(n.Children[1:]):
		if hash := n.Child(0).Child(0); hash.Child(0).Text == "createHash" && hash.Child(1) != nil &&
			weakHashName().MatchString(hash.Child(1).Text) {
			s.addMatch(hash, true, passwordHashMessage)
		}
	case name == "crypto.createCipher":
		s.addMatch(n, false, "createCipher reuses its IV; use createCipheriv with a random one.")
	case method == "createCipheriv" && weakCipherName().MatchString(algorithm),
		name == "des.NewCipher", name == "des.NewTripleDESCipher", name == "rc4.NewCipher",
		strings.HasSuffix(name, "modes.ECB"),
		(method == "new" || method == "encrypt") && n.Child(0).Child(0) != nil &&
			isWeakCipherClass(n.Child(0).Child(0).Text),
		strings.Contains(name, "algorithms.") && isWeakCipherClass(method):
		s.addMatch(n, false, weakCipherMessage)
	}
}

func (s *site) isWeakHash(n *syntax.Node, name, method, algorithm string) bool {
	switch name {
	case "hashlib.md5", "hashlib.sha1", "CryptoJS.MD5", "CryptoJS.SHA1", "crypto-js.MD5", "crypto-js.SHA1":
		return n.GetOption("usedforsecurity") == nil
	}
	return slices.Contains(s.adapter.weakHashes, name) ||
		(method == "createHash" || name == "hashlib.new") && weakHashName().MatchString(algorithm) &&
			n.GetOption("usedforsecurity") == nil
}

func isWeakCipherClass(name string) bool {
	switch name {
	case "DES", "DES3", "TripleDES", "ARC4", "RC4", "Blowfish":
		return true
	}
	return false
}

// storesPassword reports whether arguments include a password. Files that use Pwned Passwords are exempt, because its
// index requires SHA-1.
func (s *site) storesPassword(arguments []*syntax.Node) bool {
	return mentionsPassword(arguments) && !s.usesPwnedPasswords()
}

func mentionsPassword(arguments []*syntax.Node) (found bool) {
	for _, argument := range arguments {
		argument.Walk(func(n *syntax.Node) bool {
			name := strings.ToLower(n.Text)
			found = found || (n.Is(syntax.Name) || n.Is(syntax.Member)) &&
				(strings.HasSuffix(name, "password") || strings.HasSuffix(name, "passwd"))
			// A password concatenated with other text is assumed to be a digest that a protocol mandates.
			return n.Is(syntax.Call) && !n.Child(0).Child(0).Is(syntax.Name, "fmt") &&
				!n.Child(0).Is(syntax.Member, "format") || n.Is(syntax.Member)
		})
	}
	return found
}
