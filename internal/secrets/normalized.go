package secrets

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/normalize"
)

// findNormalized applies set to the decoded layers of content, and to the values
// that a column header or a key labels as credentials. It returns plainMatches,
// which are the matches in content itself, and its own. Offsets refer to content.
func findNormalized(path, content string, set *ruleSet, plainMatches []Secret) []Secret {
	found := plainMatches
	plainRanges := mergeOverlapping(slices.Clone(plainMatches))
	scanLayer := func(layer *normalize.Layer) {
		for _, secret := range newScan(path, layer.Text).findSecrets(set) {
			decoded := layer.Text[secret.Start:secret.End]
			secret.Start, secret.End = layer.MapToSource(secret.Start, secret.End)
			// A file's fingerprints hash the rule and the text of a match, so only the
			// encodings that baselines were created with can rename or widen one.
			changesFingerprint := path != "" && overlapsAny(plainRanges, secret) &&
				!isGitleaksEncoded(content[secret.Start:secret.End], decoded)
			if secret.Start < secret.End && !changesFingerprint {
				found = append(found, secret)
			}
		}
	}
	options := normalize.GetFileOptions(path)
	for _, layer := range normalize.Decode(content, options) {
		if !layer.IsSource() {
			scanLayer(layer)
		}
		if options != normalize.AllDecoders || !containsCredentialWord(layer.Text) {
			continue
		}
		if fields := layer.FindFields(isCredentialLabel); len(fields) > 0 {
			scanLayer(layer.LabelFields(fields, `"`))
		}
	}
	return found
}

func overlapsAny(sorted []Secret, secret Secret) bool {
	index, _ := slices.BinarySearchFunc(sorted, secret.Start+1, func(s Secret, offset int) int {
		return s.End - offset
	})
	return index < len(sorted) && sorted[index].Start < secret.End
}

// otherEncodingSyntax matches what is not base64, hex, percent or Unicode encoding.
var otherEncodingSyntax = newPatternList(`\\[^uU\\]|&#?\w+;|[<\x1b]|=[^=]`)

func isGitleaksEncoded(source, decoded string) bool {
	return source != decoded && !otherEncodingSyntax.match(source)
}

// credentialLabelSuffixes omits "key" and "tokens", which usually label other data.
var credentialLabelSuffixes = []string{
	"password", "passwords", "passwd", "secret", "token", "apikey", "apikeys", "accesskey", "secretkey",
}

var labelSeparatorRemover = strings.NewReplacer("_", "", "-", "", " ", "")

// containsCredentialWord is a prefilter: every credential label contains one of these words.
func containsCredentialWord(text string) bool {
	lowercase := toLowerASCII(text)
	return slices.ContainsFunc([]string{"passw", "secret", "token", "api", "access"}, func(word string) bool {
		return strings.Contains(lowercase, word)
	})
}

func isCredentialLabel(label string) bool {
	label = labelSeparatorRemover.Replace(strings.ToLower(label))
	return slices.ContainsFunc(credentialLabelSuffixes, func(suffix string) bool {
		return strings.HasSuffix(label, suffix)
	})
}
