package privacy

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/text"
)

const (
	monthPattern = `(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|ene|abr|ago|dic|` +
		`oca|sub|nis|haz|tem|agu|eyl|eki|kas|ara)[a-z]{0,7}\.?`
	dayPattern  = `[0-3]?\d(?:st|nd|rd|th)?`
	yearPattern = `(?:19|20)\d\d`
	// maxDateLength is the length of "30 de septiembre de 1988", with a margin.
	maxDateLength = 32
)

var (
	// birthLabels name a date of birth. birthVerbs also apply to products, so they need a subject.
	birthLabels = newWordSet("dob birthdate birthday birthdays dateofbirth bday nacimiento cumpleanos dogum")
	birthVerbs  = newWordSet("born nacido nacida nacio naci dogdu dogdum dogumlu")
	// dateFillers can be between the cue and the date.
	dateFillers      = newWordSet("is was on the of date es el de fecha tarihi tarihim gunu s")
	personalPronouns = newWordSet(
		"i he she my his her our yo mi su ella naci dogdum dogumlu patient employee baby son daughter",
	)

	datePattern = text.NewLazyRegexp(`^(?i:` + strings.Join([]string{
		yearPattern + `[-/.][01]?\d[-/.][0-3]?\d`,
		yearPattern + `[01]\d[0-3]\d`,
		`[0-3]?\d[-/.][0-3]?\d[-/.](?:` + yearPattern + `|\d\d)`,
		dayPattern + `(?: of | de |[ -])` + monthPattern + `(?:(?:,? | de |-)` + yearPattern + `)?`,
		monthPattern + ` ` + dayPattern + `(?:,? ` + yearPattern + `)?`,
	}, "|") + `)(?:T|\b)`)
)

// findBirthDates finds dates that a label or a verb marks as a date of birth. A
// date with a verb and no pronoun is a candidate, which linkPersons resolves.
func findBirthDates(text string) (found []span) {
	for start := 0; start < len(text); start++ {
		end := ascii.SkipWhile(text, start, ascii.IsLetter)
		if end-start < 3 || !ascii.IsOneOf(text[start]|0x20, "bdnc") && !containsBirthCue(text[start:end]) {
			start = end
			continue
		}
		isLabel, isVerb := classifyBirthCue(text[start:end])
		if isLabel || isVerb {
			if date, ok := findDateNear(text, start, end); ok {
				date.kind = DateOfBirth
				if isVerb && !personalPronouns.hasAnyOfFirst(getWordsBefore(text, end), 4) &&
					ascii.GetByte(text, end) != ':' {
					date.kind = birthDateCandidate
				}
				found = append(found, date)
			}
		}
		start = end
	}
	return mergeOverlapping(found)
}

// containsBirthCue matches a camel-case name such as "userBirthDate".
func containsBirthCue(word string) bool {
	return strings.Contains(word, "Birth") || strings.HasSuffix(word, "Dob") || strings.HasSuffix(word, "DOB")
}

func classifyBirthCue(word string) (isLabel, isVerb bool) {
	lowercase := strings.ToLower(word)
	return lowercase == "birth" || birthLabels.has(lowercase) || containsBirthCue(word), birthVerbs.has(lowercase)
}

// findDateNear returns the date after the cue text[cueStart:cueEnd] or, for a
// Turkish verb, before it.
func findDateNear(text string, cueStart, cueEnd int) (date span, ok bool) {
	limit := min(len(text), cueEnd+maxCueDistance)
	for start := cueEnd; start < limit; {
		start = ascii.SkipWhile(text[:limit], start, func(c byte) bool { return ascii.IsOneOf(c, " \t\n:=_-(\"'.,") })
		if length := matchDate(text, start); length > 0 {
			return span{start: start, end: start + length}, true
		}
		end := ascii.SkipWhile(text, start, ascii.IsLetter)
		if !dateFillers.has(strings.ToLower(text[start:end])) {
			break
		}
		start = end
	}
	if !slices.Contains([]string{"dogdu", "dogdum", "dogumlu"}, strings.ToLower(text[cueStart:cueEnd])) {
		return span{}, false
	}
	for start := max(0, cueStart-maxDateLength); start < cueStart; start++ {
		if length := matchDate(text, start); length > 0 && !ascii.IsAlnum(ascii.GetByte(text, start-1)) {
			return span{start: start, end: start + length}, true
		}
	}
	return span{}, false
}

// matchDate returns the length of the date at text[offset:], or 0.
func matchDate(text string, offset int) int {
	date := datePattern().FindString(text[offset:min(len(text), offset+maxDateLength)])
	if ascii.IsDigit(ascii.GetByte(date, len(date)-2)) {
		date = strings.TrimSuffix(date, "T")
	}
	return len(date)
}
