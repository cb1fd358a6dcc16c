package privacy

import (
	"strings"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/text"
)

const maxPhoneDigits = 15

var (
	// phoneCues are unambiguous: any plausible number after one is a phone number.
	phoneCues = newWordSet(
		"phone phones telephone tel tlf tfno telf mobile mob cell cellphone fax landline whatsapp sms hotline msisdn " +
			"telefono telefonos movil celular telefon telefonu telefonum telefonumu telefonunu telefonundan cep gsm faks",
	)
	// callCues are ambiguous, and require more evidence: see hasPhoneEvidence.
	callCues = newWordSet(
		"call calls called calling dial ring text texts message messages reach reached contact answering voicemail " +
			"llama llamar llame llamame llamanos llamen llamarme llamadas contacto contactar ara arayin arayabilirsiniz arar ulasin ulasabilirsiniz " +
			"numaram numarasi numarasini numarasindan numaradan numarali number numero",
	)
	// lineLabels are adjacent to a number in an email signature.
	lineLabels      = newWordSet("office desk home work direct main oficina casa trabajo ev")
	contactPronouns = newWordSet("me my us our him his her their at on al mi beni bana bize numaram")
	spanishCues     = newWordSet("telefono telefonos movil llama llamar llamame numero")
	prepositions    = newWordSet("to from on at al")
	quantityUnits   = newWordSet(
		"ms ns us s sec seconds bytes b kb mb gb times calls messages rows items tokens users people km eur euro euros usd dollars tl lira personas habitantes kisi",
	)

	// nationalPhonePattern matches layouts that are almost exclusive to phone numbers.
	nationalPhonePattern = text.NewLazyRegexp(`^(?:` + strings.Join([]string{
		`(?:(?:00)?1[ .-]?)?(?:\(\d{3}\)[ -]?\d{3}[ .-]|[2-9]\d\d[-/]\d{3}-|[2-9]\d\d\.\d{3}\.)\d{4}`, // North America
		`\(0?\d{2,4}\) ?\d{3,5}[ -]\d{2,4}(?:[ -]\d{2,3})?`,                                           // an area code in brackets
		`0[1-9](?:[.-]\d\d){4}`, // France
		`0 ?(?:\([2-5]\d\d\)|[2-5]\d\d)[ -]?\d{3}[ -]\d\d[ -]?\d\d`, // Turkey
	}, "|") + `)$`)
	// spacedPhonePattern matches layouts that are phone numbers in a sentence, but not in a row of numbers.
	spacedPhonePattern = text.NewLazyRegexp(`^(?:` + strings.Join([]string{
		`[6-9]\d\d(?: \d{3} \d{3}|(?: \d\d){3}|-\d{3}-\d{3})|9\d \d{3} \d\d \d\d`, // Spain
		`0[1-9](?: \d\d){4}`,                                         // France
		`5\d\d \d{3} \d\d \d\d|05\d{9}`,                              // Turkish mobiles
		`(?:1 )?[2-9]\d\d [2-9]\d\d[ -]\d{4}`,                        // North America
		`0[1-9]\d{1,3}(?:[ -]\d{2,4}){2,3}|0[1-9]\d{1,3}[ /]\d{6,8}`, // a trunk prefix
		`00[1-9]\d{0,2}(?:[ -]\d{1,4}){3,5}`,                         // an international prefix
	}, "|") + `)$`)
	// nonPhonePattern matches dates, decimals, versions, amounts, years and time zones.
	nonPhonePattern = text.NewLazyRegexp(
		`^(?:(?:19|20)\d\d[-./]\d\d?[-./]\d\d?|\d\d?[-./]\d\d?[-./](?:19|20)\d\d)(?:\D|$)|` +
			`^\+?\d+\.\d+$|^\d{1,3}(?:\.\d{1,3}){3}$|^\d{1,3}(?:[ .]\d{3})*[ .]000$|^(?:19|20)\d\d[ -](?:19|20)\d\d$|` +
			`^\((?:19|20)\d\d\)|^\+(?:0\d|1[0-4])[034][05] (?:19|20)\d\d$|^\d+ \d+\.\d|\.\d\.`,
	)
	extensionPattern = text.NewLazyRegexp(`^(?i) ?(?:x|ext\.? ?)\d{1,6}\b`)
)

// isPhone uses layout and context rather than numbering plans, because a mistyped or newly assigned number still
// identifies a person. On a match, it extends n.end over any extension.
func (n *numberCandidate) isPhone() bool {
	end := n.end
	if ascii.IsOneOf(ascii.GetByte(n.text, end), " xXeE") {
		end += len(extensionPattern().FindString(n.text[end:min(len(n.text), end+len(" ext. 123456."))]))
	}
	// A label may be joined to the number, as in "555-0100-Fax".
	label := getWordsAfter(n.text, end)
	hasTrailingLabel := n.isLast && !ascii.IsWord(ascii.GetByte(n.text, end)) && len(label) == 1 &&
		(phoneCues.hasAnyOfFirst(label, 1) || lineLabels.hasAnyOfFirst(label, 1))
	bounded := n.text
	if hasTrailingLabel {
		bounded = n.text[:end]
	}
	startsTime := ascii.GetByte(n.text, end) == ':' && ascii.IsDigit(ascii.GetByte(n.text, end+1))
	if len(n.digits) > maxPhoneDigits || startsTime || !n.isDelimited(bounded, end) ||
		!n.hasPhoneEvidence(hasTrailingLabel, label) {
		return false
	}
	n.end = end
	return true
}

func (n *numberCandidate) hasPhoneEvidence(hasTrailingLabel bool, after []string) bool {
	rawText := n.text[n.start:n.end]
	isGrouped := len(rawText) > len(n.digits)
	isTimeSuffix := ascii.GetByte(n.text, n.start-1) == ':' && ascii.IsDigit(ascii.GetByte(n.text, n.start-2))
	if !isTimeSuffix && n.hasPhoneLayout(rawText) {
		return true
	}
	isTooLong := len(n.digits) > 13 && !strings.HasPrefix(n.digits, "00")
	isQuantity := quantityUnits.hasAnyOfFirst(after, 1) || ascii.GetByte(n.text, n.start-1) == '$' ||
		!isGrouped && strings.HasSuffix(n.text[:n.start], " -")
	if !n.isFirst || n.inTable || isTimeSuffix || isTooLong || isQuantity || n.hasNonPersonalLabel() {
		return false
	}
	before := n.getPrecedingWords()
	isLong, isCompleteGrouping := len(n.digits) >= 9, isGrouped && n.isLast
	hasPhoneLabel := hasTrailingLabel || phoneCues.has(n.getLabel()) ||
		(isGrouped || isLong) && phoneCues.hasAnyOfFirst(before, 4) ||
		isGrouped && lineLabels.hasAnyOfFirst(before, 1)
	// An ambiguous cue requires grouping, length or a pronoun such as "me".
	hasCallCue := n.hasCue(callCues, 5) && contactPronouns.hasAnyOfFirst(before, 5) && (isCompleteGrouping || isLong) ||
		n.hasCue(callCues, 3) && isCompleteGrouping && (isLong || prepositions.hasAnyOfFirst(before, 1)) ||
		len(n.digits) == 10 && n.digits[0] != '1' &&
			(callCues.has(n.getLabel()) ||
				callCues.hasAnyOfFirst(before, 2) && prepositions.hasAnyOfFirst(before, 1)) ||
		len(n.digits) == 9 && ascii.IsOneOf(n.digits[0], "67") && spanishCues.hasAnyOfFirst(before, 8)
	inSentence := n.isLast && isLong && spacedPhonePattern().MatchString(rawText) && !n.hasAdjacentNumber()
	return (hasPhoneLabel || hasCallCue || inSentence) && !nonPhonePattern().MatchString(rawText)
}

// hasPhoneLayout reports whether the layout alone identifies a phone number.
func (n *numberCandidate) hasPhoneLayout(rawText string) bool {
	if !strings.Contains(rawText[:2], "+") {
		return len(n.digits) >= 9 && len(rawText) > len(n.digits) &&
			nationalPhonePattern().MatchString(rawText) && !nonPhonePattern().MatchString(rawText) &&
			(!n.hasNonPersonalLabel() || phoneCues.hasAnyOfFirst(n.getPrecedingWords(), 3))
	}
	if n.digits[0] == '0' || len(n.digits) < 8 || nonPhonePattern().MatchString(rawText) {
		return false
	}
	if len(rawText) > len(n.digits)+1 {
		return !n.inTable || len(n.digits) <= 12
	}
	// With no grouping, it could be a signed integer.
	return n.hasCue(phoneCues, 4) || len(n.digits) >= 10 && (n.digits[0] != '1' || len(n.digits) == 11) &&
		!strings.HasSuffix(n.text[:n.start], "= ")
}

// hasAdjacentNumber reports whether another number is adjacent to n, as in a table row.
func (n *numberCandidate) hasAdjacentNumber() bool {
	isGap := func(c byte) bool { return ascii.IsOneOf(c, " \t") }
	return ascii.IsDigit(ascii.GetByte(n.text, ascii.SkipBackWhile(n.text, n.start, isGap)-1)) ||
		ascii.IsDigit(ascii.GetByte(n.text, ascii.SkipWhile(n.text, n.end, isGap)))
}
