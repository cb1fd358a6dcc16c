package participants

import (
	"regexp"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
)

const authorPlaceholder = "[advisor]"

// modelNames are the model and vendor names that models use to identify themselves.
var modelNames = []string{"ChatGPT", "GPT", "OpenAI", "Claude", "Anthropic", "Gemini", "Gemma", "DeepSeek",
	"Llama", "Qwen", "Mistral", "Grok", "Kimi", "SmolLM"}

var (
	selfIntroductionPattern = text.NewLazyRegexp(
		`(?i)(\b(as|i am|i'm|i’m|ben|soy|como)( (a|an|the|your|bir|un|una))?|view \(|我是|作为)[\s*_"]*$`,
	)
	sentenceEndPattern = text.NewLazyRegexp(`[.!?]\s|[。！？\n]`)
)

// maxSignatureLength is the maximum length of a last line that is treated as a signature.
const maxSignatureLength = 80

// Anonymize masks the author's persona and model, given in names, in answer. It masks them in the opening
// sentence, in a signature, and after a self-introduction ("as a", "I am") or an echo of the prompt. Other
// occurrences, and names that the question mentions, are preserved because the argument may depend on them.
func Anonymize(answer string, names []string, question string) string {
	answer = strings.TrimSpace(answer)
	opening := len(answer)
	if end := sentenceEndPattern().FindStringIndex(answer); end != nil {
		opening = end[0]
	}
	signature := strings.LastIndexByte(answer, '\n')
	if signature < 0 || len(answer)-signature > maxSignatureLength {
		signature = len(answer)
	}
	var out strings.Builder
	offset := 0
	for _, match := range compileNamePattern(names).FindAllStringSubmatchIndex(answer, -1) {
		start, end := match[2], match[3]
		if !isWordBoundary(answer[end:]) {
			continue
		}
		introduced := selfIntroductionPattern().MatchString(answer[max(0, start-24):start]) ||
			strings.HasPrefix(strings.TrimLeft(answer[end:], "*_"), " olarak")
		isInOpeningOrSignature := start < opening || start > signature
		if introduced ||
			isInOpeningOrSignature && !strings.Contains(strings.ToLower(question), strings.ToLower(answer[start:end])) {
			out.WriteString(answer[offset:start] + authorPlaceholder)
			offset = end
		}
	}
	return out.String() + answer[offset:]
}

// isWordBoundary reports whether rest does not continue the word before it.
func isWordBoundary(rest string) bool {
	return rest == "" || !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz", rune(rest[0]))
}

func compileNamePattern(names []string) *regexp.Regexp {
	var alternatives []string
	for _, name := range names {
		if name != "" {
			alternatives = append(alternatives, strings.ReplaceAll(regexp.QuoteMeta(name), "_", "[_ ]"))
		}
	}
	slices.SortStableFunc(alternatives, func(a, b string) int { return len(b) - len(a) })
	alternatives = append(alternatives,
		`(?:`+strings.Join(modelNames, "|")+`)(?:[- ]?(?:sonnet|opus|haiku|flash|pro\b|\d+(?:\.\d+)?o?))*`)
	return regexp.MustCompile(`(?i)(?:^|[^a-z0-9])(` + strings.Join(alternatives, "|") + `)`)
}
