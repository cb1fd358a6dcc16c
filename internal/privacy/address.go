package privacy

import (
	"strings"

	"github.com/conclave/conclave/internal/ascii"
)

// maxNameWords is the longest name of a street or a town, in words.
const maxNameWords = 5

// findStreetAddresses finds a street and house number, and extends the span over the apartment, town, postcode and
// country that follow.
func findStreetAddresses(t tokens) (found []span) {
	matchers := []func(int) (first, last int, ok bool){
		t.matchNumberNameStreet, t.matchStreetNameNumber, t.matchNameStreetNumber, t.matchTurkishStreet, t.matchPostBox,
		t.matchNumberNamePostcode, t.matchNameNumberApartment, t.matchCuedAddress,
	}
	for i := 0; i < len(t); i++ {
		// Every matcher is anchored on a word. Only a Turkish address needs no number nearby.
		if t.isNumeric(i) || !t.isNearNumber(i) && !t.isInSet(i, turkishStreetTypes) {
			continue
		}
		for _, matchAddress := range matchers {
			first, last, ok := matchAddress(i)
			if !ok {
				continue
			}
			i = t.findAddressEnd(last)
			found = append(found, span{StreetAddress, t[t.findAddressStart(first)].start, t[i].end})
			break
		}
	}
	return mergeOverlapping(found)
}

func (t tokens) isNearNumber(i int) bool {
	for _, neighbor := range t[max(0, i-maxNameWords-1):min(len(t), i+maxNameWords+3)] {
		if ascii.IsDigit(neighbor.text[0]) {
			return true
		}
	}
	return false
}

// findNameBefore returns the first token of the name that ends before token i, or i.
func (t tokens) findNameBefore(i int, isName func(int) bool) int {
	first := i
	for i-first < maxNameWords && t.isJoined(first) && (isName(first-1) || t.isOrdinal(first-1)) {
		first--
	}
	return first
}

// findNameAfter returns the last token of the name that starts after token i, or i.
func (t tokens) findNameAfter(i int, isName func(int) bool) int {
	last := i
	for next := i + 1; next-i <= maxNameWords && t.isJoined(next) && !t.isInSet(next, numberLabels); next++ {
		if isName(next) {
			last = next
		} else if !t.isInSet(next, particles) && len(t[next].text) > 1 || t.isNumeric(next) {
			break
		}
	}
	return last
}

// findHouseNumberAfter returns the house number that follows token i, as in ", nº 5".
func (t tokens) findHouseNumberAfter(i int) (last int, ok bool) {
	if t.isInSet(i+1, numberLabels) && t.followsPrevious(i+1) {
		i++
	}
	if t.get(i+1).lower == "s" && t.get(i+2).gap == "/" && t.get(i+2).lower == "n" { // sin número
		return i + 2, true
	}
	return i + 1, t.isHouseNumber(i+1) && t.followsPrevious(i+1) && !t.startsCompoundNumber(i+1)
}

// startsCompoundNumber reports whether token i starts a decimal, a time or an amount.
func (t tokens) startsCompoundNumber(i int) bool {
	gap := t.get(i + 1).gap
	return len(gap) == 1 && ascii.IsOneOf(gap[0], ".:,") && t.isNumeric(i+1) || strings.HasPrefix(gap, "%")
}
