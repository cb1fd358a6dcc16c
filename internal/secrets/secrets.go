// Package secrets finds and masks credentials in text. It applies gitleaks' rules and custom rules, and compiles
// only those whose keywords occur in the text.
package secrets

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// Secret is one credential. Start and End are byte offsets of the secret
// itself, or of the encoded text that holds it.
type Secret struct {
	Rule, Description string
	Start, End        int
}

// Find returns the secrets in content, sorted and not overlapping. It is safe
// for concurrent use.
//
// With a path, content is a file: gitleaks' path rules and "gitleaks:allow"
// comments apply, and a file that is a secret by its name alone (a PKCS #12
// store) gives an empty range at offset 0. With none, content is prose or model
// output, and every decoder of package normalize applies to it.
func Find(path, content string) []Secret {
	path = filepath.ToSlash(path)
	set := getRuleSet()
	original := newScan(path, content)
	plain := original.findSecrets(set)
	// A fallback match in the plain text must not hide a provider's token in a decoded layer.
	found := findNormalized(path, content, set, slices.DeleteFunc(slices.Clone(plain), Secret.IsFallback))
	found = append(found, slices.DeleteFunc(plain, func(s Secret) bool { return !s.IsFallback() })...)

	if path != "" {
		found = append(found, set.findByPath(path)...)
	}
	if len(found) == 0 || set.globalAllowlist.matchesPath(path) {
		return nil
	}
	if path != "" {
		found = removeShadowedFallbacks(found)
	}
	masks := FindMasks(content)
	return mergeOverlapping(slices.DeleteFunc(found, func(s Secret) bool {
		return isAlreadyMasked(content, s, masks) ||
			path != "" && original.matchesLines(set.allowComment, s.Start, s.End)
	}))
}

// IsFallback reports whether s was found by its context alone, and by no more specific rule.
func (s Secret) IsFallback() bool { return getRuleSet().isFallback[s.Rule] }

// removeShadowedFallbacks drops the fallback matches that overlap another rule's.
// Joining them would change that match's range, and so its fingerprint.
func removeShadowedFallbacks(found []Secret) []Secret {
	specific := mergeOverlapping(slices.DeleteFunc(slices.Clone(found), Secret.IsFallback))
	return slices.DeleteFunc(found, func(s Secret) bool {
		return s.IsFallback() && overlapsAny(specific, s)
	})
}

// isAlreadyMasked reports whether s is an earlier mask, quoted or not.
func isAlreadyMasked(content string, s Secret, masks []Secret) bool {
	return s.Start < s.End && !slices.ContainsFunc(subtractMasks(s, masks), func(part Secret) bool {
		return strings.Trim(content[part.Start:part.End], "\"'\\ \t\r\n") != ""
	})
}

// subtractMasks returns the parts of s that none of the sorted masks covers.
func subtractMasks(s Secret, masks []Secret) []Secret {
	var parts []Secret
	i, _ := slices.BinarySearchFunc(masks, s.Start+1, func(m Secret, offset int) int { return m.End - offset })
	for ; i < len(masks) && masks[i].Start < s.End; i++ {
		if s.Start < masks[i].Start {
			parts = append(parts, Secret{s.Rule, s.Description, s.Start, masks[i].Start})
		}
		s.Start = masks[i].End
	}
	if s.Start < s.End {
		parts = append(parts, s)
	}
	return parts
}

// mergeOverlapping sorts secrets and merges those that overlap, keeping the most specific rule.
func mergeOverlapping(found []Secret) []Secret {
	slices.SortStableFunc(found, func(a, b Secret) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	var merged []Secret
	for _, s := range found {
		if len(merged) == 0 || s.Start >= merged[len(merged)-1].End {
			merged = append(merged, s)
			continue
		}
		last := &merged[len(merged)-1]
		last.End = max(last.End, s.End)
		if s.Kind() > last.Kind() || last.IsFallback() && !s.IsFallback() {
			last.Rule, last.Description = s.Rule, s.Description
		}
	}
	return merged
}
