package secrets

import (
	"index/suffixarray"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/normalize"
)

const (
	maskPrefix       = "[secret:"
	knownValueRuleID = "provider-key"
	// minMaskedValueLength is the minimum length of a known or repeated value. A shorter one is often a word, such as
	// the "ollama" that some clients set as their key.
	minMaskedValueLength = 8
)

// ArgumentMask replaces a credential that a caller has identified by its position in a command.
const ArgumentMask = maskPrefix + "command-password]"

// Mask replaces each secret, each repeat of one, and each occurrence of a known value with "[secret:RULE]", and
// counts the replacements. It preserves the line count and JSON validity, and is idempotent.
func Mask(content string, known ...string) (masked string, count int) {
	return MaskSelected(content, func(_ string, found []Secret) []Secret { return found }, known...)
}

// Selector returns the members of found to mask. Their ranges refer to content, and may overlap.
type Selector func(content string, found []Secret) []Secret

// MaskSelected is like Mask, but masks only the detected secrets that selector returns. It masks every known value.
func MaskSelected(content string, selector Selector, known ...string) (masked string, count int) {
	// Repeat until a fixed point: masking can expose an adjacent secret that a pattern had consumed or rejected.
	for {
		next, n := maskOnce(content, selector, known)
		if n == 0 {
			return content, count
		}
		content, count = next, count+n
	}
}

func maskOnce(content string, selector Selector, known []string) (string, int) {
	found := Find("", content)
	var values, names []string
	for _, s := range found {
		if s.End-s.Start >= minMaskedValueLength {
			values, names = append(values, content[s.Start:s.End]), append(names, s.Rule)
		}
	}
	ForEachOccurrence(content, values, func(value, start int) {
		found = append(found, Secret{Rule: names[value], Start: start, End: start + len(values[value])})
	})
	if len(found) > 0 {
		found = selector(content, splitPrivateKeys(content, found))
	}
	found = append(found, findKnownValues(content, known)...)
	if len(found) == 0 {
		return content, 0
	}

	masks := FindMasks(content)
	var parts []Secret
	for _, s := range mergeOverlapping(found) {
		parts = append(parts, subtractMasks(s, masks)...)
	}
	return applyMasks(content, parts)
}

// findKnownValues returns each occurrence of a known value, encoded or not.
func findKnownValues(content string, known []string) (found []Secret) {
	if len(known) == 0 {
		return nil
	}
	for _, layer := range normalize.Decode(content, normalize.AllDecoders) {
		var values []string
		for _, value := range known {
			if value = strings.TrimSpace(value); len(value) >= minMaskedValueLength &&
				strings.Contains(layer.Text, value) {
				values = append(values, value)
			}
		}
		ForEachOccurrence(layer.Text, values, func(index, offset int) {
			if start, end := layer.MapToSource(offset, offset+len(values[index])); start < end {
				found = append(found, Secret{Rule: knownValueRuleID, Start: start, End: end})
			}
		})
	}
	return found
}

// ForEachOccurrence calls visit with the index of a value and the offset of each of its occurrences in content.
// Duplicate values are visited once. A suffix array avoids scanning content for each value.
func ForEachOccurrence(content string, values []string, visit func(value, start int)) {
	if len(values) == 0 {
		return
	}
	index := suffixarray.New([]byte(content))
	seen := make(map[string]bool, len(values))
	for i, value := range values {
		if seen[value] {
			continue
		}
		seen[value] = true
		starts := index.Lookup([]byte(value), -1)
		slices.Sort(starts)
		for _, start := range starts {
			visit(i, start)
		}
	}
}

// FindMasks returns the masks that Mask inserted in content. A mask must contain a registered rule id, so a secret in
// mask syntax is still detected.
func FindMasks(content string) []Secret {
	var masks []Secret
	for offset := 0; ; {
		i := strings.Index(content[offset:], maskPrefix)
		if i < 0 {
			return masks
		}
		start := offset + i
		offset = start + len(maskPrefix)
		name := content[offset : offset+ascii.CountPrefix(content[offset:], ascii.IsName)]
		offset += len(name)
		if strings.HasPrefix(content[offset:], "]") && getRuleSet().isRuleID[name] {
			masks = append(masks, Secret{name, "A masked secret.", start, offset + 1})
		}
	}
}
