// Package i18n translates the messages of checks. A message's id is its English format string, as in gettext.
package i18n

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/message/catalog"

	"github.com/conclave/conclave/internal/text"
)

// Language is a BCP 47 language code. The zero value, and any language without a catalog, is English.
type Language string

// Supported languages.
const (
	English Language = "en"
	Spanish Language = "es"
)

// getPrinters builds the catalog on first use, so that a command in English does not pay for it.
var getPrinters = sync.OnceValue(func() map[Language]*message.Printer {
	return map[Language]*message.Printer{
		Spanish: newPrinter(language.Spanish, listSpanishMessages(), listSpanishToolMessages()),
	}
})

func newPrinter(tag language.Tag, tables ...map[string]string) *message.Printer {
	builder := catalog.NewBuilder()
	for _, table := range tables {
		for id, translation := range table {
			_ = builder.SetString(tag, id, translation) // Only a ${macro} can fail, and the tests print every message.
		}
	}
	return message.NewPrinter(tag, message.Catalog(builder))
}

// IsEnglish reports whether l's messages are in English.
func (l Language) IsEnglish() bool { return l == "" || l == English || getPrinters()[l] == nil }

// Sprintf formats the message id in l.
//
//workflowcheck:ignore The translations are constant; they are only built lazily.
func (l Language) Sprintf(id string, args ...any) string {
	if l.IsEnglish() {
		return fmt.Sprintf(id, args...)
	}
	arguments := make([]any, len(args))
	for i, value := range args {
		arguments[i] = argument{value}
	}
	return getPrinters()[l].Sprintf(id, arguments...)
}

// argument disables the printer's digit grouping, which would corrupt line numbers.
type argument struct{ value any }

// Format implements fmt.Formatter. %d also accepts the digits that parseToolMessage returns as a string.
func (a argument) Format(state fmt.State, verb rune) {
	if verb == 'd' {
		verb = 'v'
	}
	fmt.Fprintf(state, fmt.FormatString(state, verb), a.value)
}

// FormatList joins the first 5 names and appends the count of the rest.
func (l Language) FormatList(names []string) string {
	const maxListed = 5
	listed := text.TruncateLine(strings.Join(names[:min(len(names), maxListed)], ", "), 400)
	if len(names) > maxListed {
		return l.Sprintf("%s and %d more", listed, len(names)-maxListed)
	}
	return listed
}

// TranslateToolMessage translates a finding's message or a skip reason, and returns any other text unchanged. Tools
// return JSON in English, so the id and the arguments are parsed from the whole message.
func (l Language) TranslateToolMessage(english string) string {
	if l.IsEnglish() {
		return english
	}
	return l.translateNested(english, 3)
}

// translateNested also translates the arguments that are messages, down to maxDepth levels.
func (l Language) translateNested(english string, maxDepth int) string {
	id, values := parseToolMessage(english)
	if id == "" || maxDepth == 0 {
		return english
	}
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = l.translateNested(value, maxDepth-1)
	}
	return l.Sprintf(id, args...)
}

type toolMessage struct {
	id      string
	pattern *regexp.Regexp
}

// getToolMessages lists the longest id first, so that the most specific one matches.
var getToolMessages = sync.OnceValue(func() (messages []toolMessage) {
	verbPatterns := strings.NewReplacer("%s", "(.*?)", "%v", "(.*?)", "%d", `(\d+)`)
	for id := range listSpanishToolMessages() {
		pattern := regexp.MustCompile("(?s)^" + verbPatterns.Replace(regexp.QuoteMeta(id)) + "$")
		messages = append(messages, toolMessage{id, pattern})
	}
	slices.SortFunc(messages, func(a, b toolMessage) int {
		return cmp.Or(len(b.id)-len(a.id), cmp.Compare(a.id, b.id))
	})
	return messages
})

func parseToolMessage(english string) (id string, arguments []string) {
	for _, candidate := range getToolMessages() {
		if match := candidate.pattern.FindStringSubmatch(english); match != nil {
			return candidate.id, match[1:]
		}
	}
	return "", nil
}
