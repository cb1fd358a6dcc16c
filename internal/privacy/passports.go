package privacy

import (
	"strings"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/text"
)

var (
	passportCues = newWordSet("passport passports pasaporte pasaportes pasaport pasaportu pasaportum passeport reisepass")
	// passportFillers can be between the cue and the number.
	passportFillers = newWordSet(
		"number numbers no nr num n id is was are s my his her their new old with the es de numero numarasi numaram",
	)
	// passportPattern matches up to 3 letters and 6 to 9 digits, or 9 mixed characters.
	passportPattern = text.NewLazyRegexp(`^(?:[A-Za-z]{0,3}\d{6,9}[A-Za-z]?|[A-Z0-9]{9})$`)
	// machineReadableZone is the second line of a passport's zone, as in ICAO Doc 9303.
	machineReadableZone = text.NewLazyRegexp(`^[A-Z0-9<]{9}\d[A-Z<]{3}\d{7}[MFX<]\d{7}[A-Z0-9<]{14}[\d<]\d$`)
)

const machineReadableZoneLength = 44

// findPassports finds machine-readable zones, and numbers that follow a word for
// passport. Passport numbers have no checksum, so they are not found without one.
func findPassports(text string) (found []span) {
	for start := 0; start < len(text); start++ {
		end := ascii.SkipWhile(text, start, ascii.IsAlnum)
		word := text[start:end]
		if len(word) < 6 || !strings.ContainsAny(word, "0123456789") {
			start = end
			continue
		}
		zoneEnd := min(len(text), start+machineReadableZoneLength)
		switch {
		case isMachineReadableZone(text[start:zoneEnd]):
			end = zoneEnd
			found = append(found, span{Passport, start, end})
		case len(word) <= 13 && isDelimited(text, start, end) && followsPassportCue(text, start) &&
			passportPattern().MatchString(word) && len(extractDigits(word)) >= 3:
			found = append(found, span{Passport, start, end})
		}
		start = end
	}
	return found
}

func isMachineReadableZone(line string) bool {
	const sexOffset = 20
	return len(line) == machineReadableZoneLength && ascii.IsOneOf(line[sexOffset], "MFX<") &&
		machineReadableZone().MatchString(line)
}

func followsPassportCue(text string, offset int) bool {
	// Every cue contains "pas", and this test is far cheaper than splitting words.
	context := text[max(0, offset-maxCueDistance):offset]
	if !strings.Contains(context, "pas") && !strings.Contains(context, "Pas") && !strings.Contains(context, "PAS") {
		return false
	}
	for _, word := range getWordsBefore(text, offset) {
		if !passportFillers.has(word) {
			return passportCues.has(word)
		}
	}
	return false
}
