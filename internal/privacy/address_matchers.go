package privacy

import (
	"strings"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/text"
)

// Each matcher tests whether token i is the anchor word of an address, and returns the first and last tokens of
// its street and number.

// matchNumberNameStreet matches "221B Baker Street".
func (t tokens) matchNumberNameStreet(i int) (first, last int, ok bool) {
	switch {
	case t.isInSet(i, trailingStreetTypes) && (len(t[i].text) > 3 || t[i].lower != "str" || t.isName(i-1)):
		first = t.findNameBefore(i, t.isNameInAnyCase)
	case t.isInSet(i, ambiguousTrailingStreetTypes) && t.isName(i):
		first = t.findNameBefore(i, t.isName)
		if t.isAcronym(first) && !t.isAcronym(i) {
			return 0, 0, false // "2 TB Hard Drive"
		}
	default:
		return 0, 0, false
	}
	if first == i || !t.isHouseNumberBeforeName(first-1) {
		return 0, 0, false
	}
	// A lower-case name requires context that indicates a location.
	isPlace := t.isInSet(first-2, placePrecedingWords) || t.isNumeric(first-2) || !t.isJoined(first-1) ||
		!t.isJoined(i+1) || t.isInSet(i+1, apartmentLabels)
	return first - 1, i, t.isName(i-1) || t.isOrdinal(i-1) || i-first <= 2 && isPlace
}

// isHouseNumberBeforeName reports whether token i is a house number that a name follows.
func (t tokens) isHouseNumberBeforeName(i int) bool {
	return t.isHouseNumber(i) && t.isJoined(i+1) && !t.startsCompoundNumber(i-1) &&
		!t.isInSet(i+1, measureWords) && (!t.isYear(i) || !t.isInSet(i-1, yearPrecedingWords))
}

// matchNumberNamePostcode matches any street name that is followed by an American or British postcode: "77 Fairview,
// Springfield, IL 62704".
func (t tokens) matchNumberNamePostcode(i int) (first, last int, ok bool) {
	if !t.isHouseNumberBeforeName(i-1) || !t.isName(i) {
		return 0, 0, false
	}
	for next := i + 1; next < i+2*maxNameWords && t.continuesAddress(next); next++ {
		word, following := t[next].text, t.get(next+1).text
		if t.isNumeric(next+1) && word == strings.ToUpper(word) &&
			(t.isInSet(next, usStates) && ascii.SkipWhile(following, 0, ascii.IsDigit) == 5 ||
				britishPostcode().MatchString(word+" "+following)) {
			return i - 1, next + 1, true
		}
		if !t.isName(next) {
			break
		}
	}
	return 0, 0, false
}

var britishPostcode = text.NewLazyRegexp(`^[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}$`)

// matchStreetNameNumber matches "Calle Mayor 5" or "5 rue Victor Hugo".
func (t tokens) matchStreetNameNumber(i int) (first, last int, ok bool) {
	switch {
	case t[i].lower == "c" && strings.HasPrefix(t.get(i+1).gap, "/") && !t.isAcronym(i+1),
		t.isInSet(i, ambiguousLeadingStreetTypes) && t.isName(i):
		last = t.findNameAfter(i, t.isName)
	case t.isInSet(i, leadingStreetTypes):
		last = t.findNameAfter(i, t.isName)
		if last == i && !t.isName(i) {
			// A lower-case name must be short; a longer one is probably a sentence.
			last = t.findNameAfter(i, t.isNameInAnyCase)
			if last > i+3 {
				return 0, 0, false
			}
		}
	default:
		return 0, 0, false
	}
	if number, ok := t.findHouseNumberAfter(last); ok {
		return i, number, last > i
	}
	return i - 1, last, last > i && t.isHouseNumber(i-1) && t.followsPrevious(i) && t.isInSet(i, leadingStreetTypes)
}

// matchNameStreetNumber matches "Berliner Straße 5" or "Hauptstraße 5".
func (t tokens) matchNameStreetNumber(i int) (first, last int, ok bool) {
	if !t.isHouseNumber(i+1) || t.startsCompoundNumber(i+1) || !t.isJoined(i+1) && t[i+1].gap != ". " {
		return 0, 0, false
	}
	if t.isInSet(i, infixStreetTypes) {
		first = t.findNameBefore(i, t.isName)
		return first, i + 1, first < i && t.isJoined(i+1)
	}
	for _, suffix := range streetSuffixes {
		word := t[i].text
		if len(word) >= len(suffix)+4 && strings.HasSuffix(word, suffix) &&
			(t.isName(i) || suffix != "tie" && suffix != "str") {
			return i, i + 1, t.isJoined(i+1) || suffix == "str"
		}
	}
	return 0, 0, false
}

// matchTurkishStreet matches "Moda Mah. Bahariye Cad. No: 5" or "1453. Sokak No 7".
func (t tokens) matchTurkishStreet(i int) (first, last int, ok bool) {
	if !t.isInSet(i, turkishStreetTypes) {
		return 0, 0, false
	}
	first = max(t.findNameBefore(i, t.isName), i-3)
	if first == i &&
		(t.isNameInAnyCase(i-1) && t.isJoined(i) || t.isHouseNumber(i-1) && strings.Trim(t[i].gap, ". ") == "") {
		first--
	}
	last = i
	for next := i + 1; next <= last+maxNameWords &&
		(t.followsPrevious(next) || t.isNumeric(next-1) && t.get(next).gap == ". "); next++ {
		if t.isInSet(next, turkishStreetTypes) && last-i < 2*maxNameWords {
			last = next
		}
	}
	number, hasHouseNumber := t.findHouseNumberAfter(last)
	if hasHouseNumber &&
		(t.isName(i) && t.isName(first) && len(t[i].text) > 2 || len(t[i].text) > 3 || number > last+1) {
		return first, number, first < i
	}
	return first, last, first < i && last > i && t.isName(first) && t.isName(last) && t[i].lower != t[last].lower
}

// matchPostBox matches "P.O. Box 12", "Apartado de correos 12" or a military post office.
func (t tokens) matchPostBox(i int) (first, last int, ok bool) {
	switch word := t[i].lower; {
	case word == "box" && t.get(i-1).lower == "po", word == "correos" && t.get(i-1).lower == "apartado":
		first = i - 1
	case word == "box" && t.get(i-2).lower == "p" && t.get(i-1).lower == "o",
		word == "correos" && t.get(i-2).lower == "apartado":
		first = i - 2
	case word == "postfach":
		first = i
	case t.isInSet(i, militaryPosts) && t.isInSet(i+1, militaryAreas):
		first = i
		for previousIndex := i - 1; previousIndex >= i-4; previousIndex-- {
			if t.isInSet(previousIndex, militaryUnits) {
				first = previousIndex
			}
		}
		return first, i + 2, t.isHouseNumber(i + 2)
	default:
		return 0, 0, false
	}
	last, ok = t.findHouseNumberAfter(i)
	return first, last, ok
}

// matchNameNumberApartment matches a street in any language that is followed by an apartment: "Rahu 37 Apt. 4".
func (t tokens) matchNameNumberApartment(i int) (first, last int, ok bool) {
	if !t.isInSet(i, apartmentLabels) || !t.isHouseNumber(i+1) || !t.followsPrevious(i+1) || !t.continuesAddress(i) {
		return 0, 0, false
	}
	first = i
	for i-first < maxNameWords+2 && (first == i || t.isJoined(first)) &&
		(t.isNameInAnyCase(first-1) || t.isHouseNumber(first-1) || t.isInSet(first-1, particles)) {
		first--
		if t.isHouseNumber(first) {
			name := t.findNameBefore(first, t.isName)
			if name == first && first == i-1 {
				name = max(t.findNameBefore(first, t.isNameInAnyCase), first-2)
			}
			return name, i + 1, name < i-1
		}
	}
	return 0, 0, false
}

// matchCuedAddress matches a name and a number that follow a word in residenceCues or addressCues.
func (t tokens) matchCuedAddress(i int) (first, last int, ok bool) {
	isResidenceCue := t.isInSet(i, residenceCues)
	if !isResidenceCue && !t.isInSet(i, addressCues) {
		return 0, 0, false
	}
	first = i + 1
	for first < i+3 && t.isInSet(first, cueFillers) {
		first++
	}
	gap := t.get(first).gap
	if strings.Trim(gap, " :\n") != "" || first == i+1 && !strings.Contains(gap, ":") {
		return 0, 0, false
	}
	name := first
	for name < first+2 && t.isHouseNumber(name) && t.isJoined(name+1) {
		name++
	}
	if !t.isName(name) || len(t[name].text) < 3 || t.isAcronym(name) {
		return 0, 0, false
	}
	last = t.findNameAfter(name, t.isName)
	// "Lives in Madrid 5 days a week" and "moved to Paris, 2019" name no street.
	if number, ok := t.findHouseNumberAfter(last); ok && t.get(first-1).lower != "in" && !t.isYear(number) &&
		t.endsClause(number) {
		return first, number, true
	}
	return first, last, name > first && !t.isYear(first) && (isResidenceCue || last > name)
}

func (t tokens) isYear(i int) bool {
	word := t.get(i).text
	return len(word) == 4 && (strings.HasPrefix(word, "19") || strings.HasPrefix(word, "20"))
}

// endsClause reports whether the number at i is not a quantity of the next word.
func (t tokens) endsClause(i int) bool {
	return !t.isJoined(i+1) || !ascii.IsLower(t[i+1].text[0]) || t.isInSet(i+1, stopWords) ||
		t.isInSet(i+1, trailingStreetTypes)
}
