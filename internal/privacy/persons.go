package privacy

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/ascii"
)

// maxPersonTokens includes initials and particles.
const maxPersonTokens = 5

// nameWord classifies a token by the lexicon.
type nameWord struct {
	isGiven, isSurname bool
	// isAmbiguous is set for an English word, a product or a place.
	isAmbiguous, isNonPerson bool
}

func (w nameWord) isListed() bool { return w.isGiven || w.isSurname }

func classifyWord(word string) nameWord {
	// A hyphenated name is classified by its first part, unless another part is only an English word.
	word, rest, _ := strings.Cut(word, "-")
	if rest != "" && isEnglishWord(rest) && !surnames.has(rest) && !givenNames.has(rest) {
		return nameWord{isAmbiguous: true}
	}
	if twoLetterNames.has(word) {
		return nameWord{isGiven: true, isSurname: true, isAmbiguous: true}
	}
	result := nameWord{isGiven: givenNames.has(word), isSurname: surnames.has(word),
		isNonPerson: nonPersonNames.has(word)}
	result.isAmbiguous = result.isNonPerson || len(word) < 3 || isEnglishWord(word) && !unambiguousNames.has(word)
	return result
}

func hasSurnameSuffix(word string) bool {
	return slices.ContainsFunc(surnameSuffixes, func(suffix string) bool {
		return len(word) >= len(suffix)+3 && strings.HasSuffix(word, suffix)
	})
}

// findPersons returns the names in text, and the terms that make a name personal data.
func findPersons(text string, t tokens) (found []span) {
	// A word of a full name also refers to the person elsewhere in the text.
	nameParts := map[string]bool{}
	var unmatched []int
	for index := 0; index < len(t); index++ {
		if t.isSensitiveTerm(index) {
			end := t[index].end
			// The label of a field has no source range, so the span extends into the value.
			if strings.HasPrefix(text[end:], ": ") || t.get(index+1).gap == " " && t.get(index+2).gap == ": " {
				end = min(len(text), end+strings.Index(text[end:], ": ")+len(": x"))
			}
			found = append(found, span{sensitiveTerm, t[index].start, end})
			continue
		}
		last, kind := t.matchPerson(index)
		if kind == "" || t.isInCodeOrPlace(text, index, last) {
			if ascii.IsUpper(t[index].text[0]) {
				unmatched = append(unmatched, index)
			}
			continue
		}
		found = append(found, t.getNameSpan(kind, index, last))
		if kind == unlinkedPerson {
			nameParts[t.getNameText(index)], nameParts[t.getNameText(last)] = true, true
		}
		index = last
	}
	for _, index := range unmatched {
		if nameParts[t.getNameText(index)] && !t.classifyToken(index).isAmbiguous &&
			!t.isInCodeOrPlace(text, index, index) {
			found = append(found, t.getNameSpan(possiblePerson, index, index))
		}
	}
	return found
}

func (t tokens) getNameSpan(kind string, first, last int) span {
	return span{kind, t[first].start, t[last].start + len(t.getNameText(last))}
}

func (t tokens) isSensitiveTerm(index int) bool {
	word := t[index].lower
	if head, _, isCompound := strings.Cut(word, "_"); isCompound {
		return sensitiveCues.has(head) || sensitiveCues.has(word[strings.LastIndexByte(word, '_')+1:])
	}
	if numericCues.has(word) {
		return slices.ContainsFunc(t[index+1:min(len(t), index+4)], func(next token) bool {
			// A currency sign other than "$" is folded to "|".
			hasUnit := strings.ContainsAny(next.gap, "$|") || strings.HasSuffix(next.lower, "k")
			return ascii.SkipWhile(next.text, 0, ascii.IsDigit) >= 4 || ascii.IsDigit(next.text[0]) && hasUnit
		})
	}
	return sensitiveCues.has(word) || len(word) > 2 && sensitivePhrases.has(word+"-"+t.get(index+1).lower)
}

// getNameText returns a token without a possessive or a Turkish case suffix.
func (t tokens) getNameText(index int) string {
	word := t.get(index).text
	if apostrophe := strings.LastIndexByte(word, '\''); apostrophe > 1 {
		return word[:apostrophe]
	}
	return word
}

func (t tokens) classifyToken(index int) nameWord {
	if ascii.GetByte(t.get(index).text, 1) == '\'' { // O'Brien, but not I'm
		isSurname := ascii.IsUpper(ascii.GetByte(t[index].text, 2))
		return nameWord{isSurname: isSurname, isAmbiguous: !isSurname}
	}
	return classifyWord(t.get(index).lower)
}

// letterCase is the capitalization that all words of one name share.
type letterCase int

const (
	invalidCase letterCase = iota
	titleCase
	lowerCase
	upperCase
)

func (t tokens) getLetterCase(index int) letterCase {
	word := t.getNameText(index)
	upperCount, innerUpperCount := 0, 0
	for offset := range len(word) {
		switch c := word[offset]; {
		case ascii.IsDigit(c) || c == '_' || c == '/':
			return invalidCase
		case ascii.IsUpper(c):
			upperCount++
			if offset > 0 && ascii.IsLetter(word[offset-1]) && word[:offset] != "Mc" && word[:offset] != "Mac" {
				innerUpperCount++
			}
		}
	}
	switch {
	case len(word) < 2:
		return invalidCase
	case upperCount == 0:
		return lowerCase
	case ascii.IsUpper(word[0]) && innerUpperCount == 0:
		return titleCase
	case !strings.ContainsFunc(word, func(r rune) bool { return ascii.IsLower(byte(r)) }):
		return upperCase
	}
	return invalidCase
}

// findNameEnd returns the last token of the name that starts at token first.
func (t tokens) findNameEnd(first int, nameCase letterCase) (last int, hasInitial bool) {
	last = first
	followsInitial := false
	for next := first + 1; next < first+maxPersonTokens && t.getNameText(next-1) == t.get(next-1).text; next++ {
		if gap := t.get(next).gap; gap != " " && (gap != ". " || !followsInitial) {
			break
		}
		if word := t[next].text; len(word) == 1 && ascii.IsLetter(word[0]) &&
			ascii.IsUpper(word[0]) == (nameCase != lowerCase) {
			followsInitial = true
			continue
		}
		if t.isInSet(next, nameParticles) && !t.classifyToken(next).isSurname {
			continue
		}
		word := t.classifyToken(next)
		if t.getLetterCase(next) != nameCase || t.isInSet(next, stopWords) || word.isAmbiguous && !word.isListed() {
			break
		}
		// Without title case, only the lists mark where a name ends.
		if nameCase != titleCase && (word.isAmbiguous && last > first || !word.isListed() && last > first) {
			break
		}
		last, hasInitial, followsInitial = next, hasInitial || followsInitial, false
	}
	return last, hasInitial
}

// nameCue is the evidence from the words before a name.
type nameCue int

const (
	noCue nameCue = iota
	// weakCue also precedes other proper nouns: "customer", "name:".
	weakCue
	// strongCue precedes only a person: "Mrs.", "my name is".
	strongCue
)

func (t tokens) getNameCue(first int) nameCue {
	gap := strings.Trim(t[first].gap, " \t\"'")
	if t.isInSet(first-1, honorifics) && (gap == "" || gap == ".") && t[first].gap != "." && !t.isNumeric(first-2) {
		if t.getLetterCase(first-1) == titleCase {
			return strongCue
		}
		return weakCue
	}
	if len(gap) > 1 || gap != "" && !ascii.IsOneOf(gap[0], ":=,?") {
		return noCue
	}
	label := first - 1
	if word := t.get(label).lower; word == "is" || word == "was" || word == "es" {
		label--
	}
	labelWords := getWordsBefore(t.get(label).text, len(t.get(label).text))
	switch {
	case nameLabels.hasAnyOfFirst(labelWords, 1):
		qualifiers := append(labelWords[1:], t.get(label-1).lower)
		isPersonLabel := strings.HasSuffix(labelWords[0], "name") && labelWords[0] != "name"
		if isPersonLabel || personQualifiers.hasAnyOfFirst(qualifiers, 1) || personRoles.hasAnyOfFirst(qualifiers, 1) {
			return strongCue
		}
		return weakCue
	case personRoles.hasAnyOfFirst(labelWords, 1):
		if gap == "" && label == first-1 && t.isInSet(label-1, personQualifiers) &&
			!t.classifyToken(first).isAmbiguous {
			return strongCue
		}
		return weakCue
	}
	return noCue
}

// matchPerson returns the last token of the name that starts at token first, and
// its kind: unlinkedPerson, possiblePerson, or "" if there is no name.
func (t tokens) matchPerson(first int) (last int, kind string) {
	nameCase := t.getLetterCase(first)
	if nameCase == invalidCase || t.isInSet(first, honorifics) || t.isInSet(first, personRoles) {
		return first, ""
	}
	if nameCase != titleCase {
		return t.matchUncapitalizedPerson(first, nameCase)
	}
	head := t.classifyToken(first)
	if head.isAmbiguous && !head.isListed() && !t.isInSet(first-1, honorifics) {
		return first, ""
	}
	cue := t.getNameCue(first)
	last, hasInitial := t.findNameEnd(first, nameCase)
	hasPredicate := t.isInSet(last+1, personPredicates) && strings.Trim(t[last+1].gap, " ,(") == ""
	if cue == strongCue {
		return last, unlinkedPerson
	}
	if last == first {
		switch {
		case head.isListed() && hasPredicate && !head.isAmbiguous, head.isGiven && cue == weakCue && !head.isAmbiguous:
			return last, unlinkedPerson
		case head.isAmbiguous, t.isInSet(first-1, placePrepositions) && t.isJoined(first):
			return last, ""
		case head.isListed(), hasPredicate, hasSurnameSuffix(t[first].lower):
			return last, possiblePerson
		}
		return last, ""
	}

	tail := t.classifyToken(last)
	isTailSurname := tail.isListed() || hasSurnameSuffix(t[last].lower)
	isUnknownPair := !head.isAmbiguous && !tail.isAmbiguous
	switch {
	case head.isNonPerson && tail.isNonPerson, t.isInSet(first, stopWords),
		head.isAmbiguous && !head.isGiven && !hasInitial:
		return last, ""
	case head.isGiven && !head.isAmbiguous, hasInitial && (!head.isAmbiguous || head.isGiven), hasPredicate,
		isTailSurname && !tail.isAmbiguous, cue == weakCue && (isTailSurname || head.isGiven || isUnknownPair):
		return last, unlinkedPerson
	case head.isGiven && (tail.isSurname || !tail.isAmbiguous), head.isSurname && !head.isAmbiguous,
		isUnknownPair && t.isSubjectOrSignature(first, last):
		return last, possiblePerson
	}
	return last, ""
}

// isSubjectOrSignature reports whether tokens first to last are the subject of a
// clause, a possessive, or a whole line.
func (t tokens) isSubjectOrSignature(first, last int) bool {
	next := t.get(last + 1)
	startsLine := first == 0 || strings.HasSuffix(t[first].gap, "\n")
	isSubject := next.gap == " " && (next.text == "is" || next.text == "has" || next.text == "was")
	return isSubject || strings.HasSuffix(t[last].text, "'s") || startsLine && strings.HasPrefix(next.gap, "\n")
}

// matchUncapitalizedPerson needs a strong cue or two listed words, since the case is no evidence.
func (t tokens) matchUncapitalizedPerson(first int, nameCase letterCase) (last int, kind string) {
	previous := t.get(first - 1).lower
	canFollowCue := previous == "is" || honorifics.has(previous) || strings.Contains(t[first].gap, ":")
	if !canFollowCue && !t.isInSet(first, givenNames) {
		return first, ""
	}
	head := t.classifyToken(first)
	if head.isAmbiguous {
		return first, ""
	}
	last, _ = t.findNameEnd(first, nameCase)
	tail := t.classifyToken(last)
	isTailSurname := last > first && (tail.isSurname || hasSurnameSuffix(t[last].lower))
	if isTailSurname && head.isGiven && !tail.isAmbiguous {
		return last, unlinkedPerson
	}
	cue := t.getNameCue(first)
	if cue == strongCue && (head.isListed() || previous == "is") || cue == weakCue && head.isGiven && last > first {
		return last, unlinkedPerson
	}
	// Forms print names in upper case, and many surnames are not listed.
	if nameCase == upperCase && head.isGiven && last > first && !tail.isAmbiguous {
		return last, possiblePerson
	}
	return last, ""
}

// isInCodeOrPlace reports whether tokens first to last are a program's identifier,
// a path segment, or part of the name of a place or an organization.
func (t tokens) isInCodeOrPlace(text string, first, last int) bool {
	start, end := t[first].start, t[last].end
	before, after := ascii.GetByte(text, start-1), ascii.GetByte(text, end)
	isCode := ascii.IsOneOf(before, "./\\$&") && !ascii.IsOneOf(ascii.GetByte(text, start-2), " \n") && start > 1 ||
		ascii.IsOneOf(after, "(={[") || ascii.IsOneOf(after, "./") && ascii.IsAlnum(ascii.GetByte(text, end+1))
	hasSuffix := func(index int) bool {
		return t.isInSet(index, organizationSuffixes) && t.get(index).gap == " " && ascii.IsUpper(t[index].text[0])
	}
	return isCode && first == last || hasSuffix(last+1) || last > first && hasSuffix(last) ||
		t.isInSet(first, placePrefixes) && last > first ||
		t.isInSet(first-1, placePrefixes) && t.isJoined(first) && t.isName(first-1)
}
