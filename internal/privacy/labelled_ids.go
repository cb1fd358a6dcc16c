package privacy

import (
	"slices"

	"github.com/conclave/conclave/internal/ascii"
)

var (
	// idAcronyms name a government-issued number. The list omits those that are also technical terms.
	idAcronyms = newWordSet("aadhaar aadhar nino cpf curp pesel bsn nric personnummer cedula")
	// idPhrases are such names with two words, in order.
	idPhrases = newWordSet("national-id national-insurance national-identity identity-card id-card social-insurance " +
		"driver-license drivers-license driving-license driver-licence drivers-licence driving-licence codice-fiscale")
)

// findLabelledIDs finds government-issued numbers of any country by their label, with no checksum.
func findLabelledIDs(text string) (found []span) {
	const minDigitCount, maxLength = 6, 24
	for start := 0; start < len(text); start++ {
		end := ascii.SkipWhile(text, start, ascii.IsAlnum)
		isPrefix := end-start <= 2 && ascii.IsUpper(text[start]) && ascii.GetByte(text, end) == ' ' &&
			ascii.IsDigit(ascii.GetByte(text, end+1))
		if !isPrefix && countDigits(text[start:end]) == 0 || !mayFollowIDLabel(text, start) {
			start = end
			continue
		}
		// A later group starts with a digit, or is one final capital letter.
		for ascii.IsOneOf(ascii.GetByte(text, end), " .-") && end-start < maxLength {
			next := ascii.SkipWhile(text, end+1, ascii.IsAlnum)
			if !ascii.IsDigit(ascii.GetByte(text, end+1)) &&
				(next != end+2 || !ascii.IsUpper(text[end+1]) || text[end+1] == 'I') {
				break
			}
			end = next
		}
		if end-start <= maxLength && countDigits(text[start:end]) >= minDigitCount && followsIDLabel(text, start) {
			found = append(found, span{NationalID, start, end})
		}
		start = end
	}
	return found
}

// mayFollowIDLabel is a prefilter: a label is the nearest text before the number.
func mayFollowIDLabel(text string, offset int) bool {
	const maxGap = 6
	context := text[max(0, offset-maxGap):offset]
	wordEnd := ascii.SkipBackWhile(context, len(context), func(c byte) bool { return !ascii.IsAlnum(c) })
	return ascii.IsLetter(ascii.GetByte(context, wordEnd-1))
}

func followsIDLabel(text string, offset int) bool {
	return isIDLabel(slices.DeleteFunc(getWordsBefore(text, offset), isLabelFiller))
}

// isLabelFiller also accepts the "s" of a possessive.
func isLabelFiller(word string) bool { return word == "s" || labelFillers.has(word) }

// isIDLabel tests the words of a label, last word first.
func isIDLabel(labelWords []string) bool {
	return idAcronyms.hasAnyOfFirst(labelWords, 1) ||
		len(labelWords) > 1 && idPhrases.has(labelWords[1]+"-"+labelWords[0])
}
