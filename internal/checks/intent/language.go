package intent

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const (
	spanishKeywords = "revis* codigo* mi mis el la los las de del para por este esta estos segur* calidad proyecto* " +
		"analiz* comprob* comprueb* verific* busca* preparar fusion* rendimiento archivo* cambios todo que con y " +
		"antes auditoria"
	englishKeywords = "review* code my the for this these of check* security quality project* analyz* analys* " +
		"prepare performance file* changes everything and before is"
)

// DetectLanguage returns requestedLanguage if it is set, else the language detected in request, else the locale's.
func DetectLanguage(requestedLanguage, request string, getenv func(string) string) (i18n.Language, error) {
	if requestedLanguage != "" {
		switch inputWords := splitWords(requestedLanguage); {
		case len(inputWords) > 0 && slices.Contains([]string{"en", "english", "ingles"}, inputWords[0]):
			return i18n.English, nil
		case len(inputWords) > 0 && slices.Contains([]string{"es", "spanish", "espanol"}, inputWords[0]):
			return i18n.Spanish, nil
		}
		return run.ParseChoice("language", requestedLanguage, []i18n.Language{i18n.English, i18n.Spanish})
	}
	inputWords := splitWords(request)
	spanishScore := countKeywordMatches(inputWords, spanishKeywords) - countKeywordMatches(inputWords, englishKeywords)
	locale := cmp.Or(getenv("LC_ALL"), getenv("LC_MESSAGES"), getenv("LANG"))
	if spanishScore > 0 || strings.ContainsAny(request, "¿¡") ||
		spanishScore == 0 && strings.HasPrefix(strings.ToLower(locale), "es") {
		return i18n.Spanish, nil
	}
	return i18n.English, nil
}

// splitWords splits input into words and normalizes each with text.FoldName.
func splitWords(input string) []string {
	found := strings.FieldsFunc(input, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Mark) })
	for i, word := range found {
		found[i] = text.FoldName(word)
	}
	return found
}

// countKeywordMatches returns the number of matches of inputWords in keywords, where "stem*" matches by prefix.
func countKeywordMatches(inputWords []string, keywords string) (n int) {
	for keyword := range strings.FieldsSeq(keywords) {
		stem, isPrefix := strings.CutSuffix(keyword, "*")
		for _, word := range inputWords {
			if word == stem || isPrefix && strings.HasPrefix(word, stem) {
				n++
			}
		}
	}
	return n
}
