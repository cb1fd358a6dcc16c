package privacy

import (
	"slices"
	"strings"
)

const (
	// maxLinkDistance is the largest gap, in bytes, between a name and a fact about that person.
	maxLinkDistance = 200
	// maxPossiblePersonDistance applies to a possiblePerson, which must also be in the fact's sentence.
	maxPossiblePersonDistance = 80
)

// linkPersons resolves the provisional kinds in found. A name near personal data
// or a sensitive term becomes a Person, and any other name an unlinkedPerson.
func linkPersons(text string, found []span) []span {
	var resolved, names, sensitiveSpans, dates []span
	for _, s := range found {
		switch s.kind {
		case unlinkedPerson, possiblePerson:
			names = append(names, s)
		case sensitiveTerm:
			sensitiveSpans = append(sensitiveSpans, s)
		case birthDateCandidate:
			sensitiveSpans, dates = append(sensitiveSpans, s), append(dates, s)
		case Secret, IPAddress:
			resolved = append(resolved, s)
		default:
			sensitiveSpans, resolved = append(sensitiveSpans, s), append(resolved, s)
		}
	}
	sensitiveSpans = mergeOverlapping(sensitiveSpans)
	var persons, unlinked []span
	for _, name := range names {
		if hasNeighbor(text, name, sensitiveSpans) {
			persons = append(persons, span{Person, name.start, name.end})
		} else {
			unlinked = append(unlinked, span{unlinkedPerson, name.start, name.end})
		}
	}
	persons = mergeOverlapping(persons)
	for _, date := range dates {
		if hasNeighbor(text, date, persons) {
			resolved = append(resolved, span{DateOfBirth, date.start, date.end})
		}
	}
	// A merged span has the kind of its first part, which must not be unlinkedPerson.
	resolved = mergeOverlapping(append(resolved, persons...))
	return append(resolved, slices.DeleteFunc(unlinked, func(name span) bool { return overlapsAny(resolved, name) })...)
}

// hasNeighbor reports whether the nearest of the disjoint candidates on either side is linked to subject.
func hasNeighbor(text string, subject span, candidates []span) bool {
	index := findFirstEndingAfter(candidates, subject.start)
	return slices.ContainsFunc(candidates[max(0, index-1):min(len(candidates), index+1)], func(candidate span) bool {
		gapStart, gapEnd := min(subject.end, candidate.end), max(subject.start, candidate.start)
		gap := text[gapStart:max(gapStart, gapEnd)]
		if subject.kind != possiblePerson {
			return len(gap) <= maxLinkDistance
		}
		return len(gap) <= maxPossiblePersonDistance && !strings.Contains(gap, ". ") && !strings.Contains(gap, "\n")
	})
}
