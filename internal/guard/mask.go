package guard

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/run"
)

const (
	// unknownMarker replaces shell.Unknown in a match's detail.
	unknownMarker = "…"
	// minCredentialLength keeps a search for a short value from masking parts of unrelated words.
	minCredentialLength = 4
)

// MaskCall returns call with its secrets, its credential arguments and knownSecrets masked. Its input is a script in
// dialect, or a JSON object. Programs, operators and substitutions stay visible, even inside a credential.
func MaskCall(call run.HeldCall, dialect shell.Dialect, knownSecrets []string) run.HeldCall {
	call.Input = maskInput(call.Input, dialect, knownSecrets)
	call.Tool, _ = secrets.Mask(call.Tool, knownSecrets...)
	call.Directory, _ = secrets.Mask(call.Directory, knownSecrets...)
	call.Matches = slices.Clone(call.Matches)
	for i, match := range call.Matches {
		call.Matches[i].Detail = maskInput(match.Detail, dialect, knownSecrets)
	}
	return call
}

func maskInput(input string, dialect shell.Dialect, knownSecrets []string) string {
	input, _ = secrets.MaskSelected(input, func(content string, found []secrets.Secret) []secrets.Secret {
		outline, _ := buildOutline(content, dialect)
		return excludeCode(found, outline)
	}, knownSecrets...)
	outline, members := buildOutline(input, dialect)
	finder := newCredentialFinder()
	var memberValues []shell.Word
	for _, member := range members {
		// A secret manager's tools use the key "secret" for a resource's name.
		if member.key != "secret" && finder.isCredentialSetting(member.key, member.value.Text) {
			memberValues = append(memberValues, member.value)
		}
	}
	arguments, variableValues := finder.findCredentials(outline, memberValues...)
	if !isJSONObject(input) {
		arguments = append(arguments, findExpandedCredentials(input, dialect)...)
	}
	return maskWords(input, append(arguments, variableValues...), outline)
}

// isUnambiguousSecret reports whether value is too complex to be also the name of a program, a branch or a resource.
func isUnambiguousSecret(value string) bool {
	return !strings.ContainsAny(value, " \t\n/") && (secrets.IsGenerated(value) || secrets.IsStrongPassword(value))
}

// excludeCode removes from found the secrets that were matched by context, and that contain the start of a command.
func excludeCode(found []secrets.Secret, outline *shell.Outline) []secrets.Secret {
	var offsets []int
	for _, word := range outline.ListCodeWords() {
		if spans := word.ListLiteralSpans(); len(spans) > 0 && !isUnambiguousSecret(word.Text) {
			offsets = append(offsets, spans[0].Start)
		}
	}
	slices.Sort(offsets)
	return slices.DeleteFunc(found, func(secret secrets.Secret) bool {
		index, _ := slices.BinarySearch(offsets, secret.Start)
		isByContext := secret.Kind() == secrets.KindGeneric || secret.Kind() == secrets.KindContextual
		return isByContext && index < len(offsets) && offsets[index] < secret.End
	})
}

// maskWords masks the literal text of words in source. It also masks the repeats of those that are unambiguous
// secrets, except in the code of outline.
func maskWords(source string, words []shell.Word, outline *shell.Outline) string {
	if len(words) == 0 {
		return source
	}
	var spans []shell.Span
	var repeatable []string
	for _, word := range words {
		for _, span := range word.ListLiteralSpans() {
			// The line break at the end of a here-document precedes its delimiter.
			value := strings.TrimRight(source[span.Start:span.End], " \t\r\n"+unknownMarker)
			spans = append(spans, shell.Span{Start: span.Start, End: span.Start + len(value)})
			if isUnambiguousSecret(value) && !strings.ContainsAny(value, ";&|(`") {
				repeatable = append(repeatable, value)
			}
		}
	}
	isMasked := make([]bool, len(source)+1)
	markSpan := func(start, end int) {
		for i := start; i < end; i++ {
			isMasked[i] = true
		}
	}
	secrets.ForEachOccurrence(source, repeatable, func(index, start int) {
		markSpan(start, start+len(repeatable[index]))
	})
	for _, word := range outline.ListCodeWords() {
		for _, span := range word.ListLiteralSpans() {
			clear(isMasked[span.Start:span.End])
		}
	}
	for _, span := range spans {
		markSpan(span.Start, span.End)
	}
	for _, mask := range secrets.FindMasks(source) {
		clear(isMasked[mask.Start:mask.End])
	}
	var masked strings.Builder
	for i := range len(source) {
		if !isMasked[i] {
			masked.WriteByte(source[i])
		} else if !isMasked[i+1] {
			masked.WriteString(secrets.ArgumentMask)
		}
	}
	return masked.String()
}

// detailMasker masks the details of one call's matches. A detail has its variables expanded and its quotes removed, so
// it may lack the context that identifies a secret in the script.
type detailMasker struct {
	secretValues []string
	// variableValues replaces the values of the script's credential variables.
	variableValues *strings.Replacer
}

func newDetailMasker(script string, dialect shell.Dialect) detailMasker {
	var m detailMasker
	var variableValues []shell.Word
	// A variable's value reaches a detail only through a reference.
	if found := secrets.Find("", script); len(found) > 0 || strings.Contains(script, "$") {
		outline, _ := buildOutline(script, dialect)
		for _, secret := range excludeCode(found, outline) {
			m.secretValues = append(m.secretValues, script[secret.Start:secret.End])
		}
		_, variableValues = newCredentialFinder().findCredentials(outline)
	}
	var replacements []string
	for _, value := range variableValues {
		for literal := range strings.SplitSeq(value.Text, shell.Unknown) {
			if len(literal) >= minCredentialLength {
				replacements = append(replacements, literal, secrets.ArgumentMask)
			}
		}
	}
	m.variableValues = strings.NewReplacer(replacements...)
	return m
}

func (m detailMasker) maskDetail(detail matchDetail) string {
	source, outline := detail.text, &shell.Outline{}
	if detail.command != nil {
		source, outline = buildCommandOutline(detail.command)
	} else {
		outline.AddText(shell.NewWord(source, 0))
	}
	arguments, variableValues := newCredentialFinder().findCredentials(outline)
	arguments = slices.DeleteFunc(append(arguments, variableValues...), func(word shell.Word) bool {
		return strings.ReplaceAll(word.Text, shell.Unknown, "") == ""
	})
	source = maskWords(source, arguments, outline)
	source, _ = secrets.Mask(strings.ReplaceAll(source, shell.Unknown, unknownMarker), m.secretValues...)
	return replaceOutsideMasks(source, m.variableValues)
}

func replaceOutsideMasks(source string, replacer *strings.Replacer) string {
	var replaced strings.Builder
	end := 0
	for _, mask := range secrets.FindMasks(source) {
		replaced.WriteString(replacer.Replace(source[end:mask.Start]) + source[mask.Start:mask.End])
		end = mask.End
	}
	return replaced.String() + replacer.Replace(source[end:])
}
