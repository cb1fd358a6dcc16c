package normalize

import (
	"iter"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/ascii"
)

const (
	maxTagLength      = 2048
	maxEmphasisLength = 256
)

// tag is an HTML or XML tag. A comment has the name "!--".
type tag struct {
	start, end int
	name       string
	isClosing  bool
}

// findTags yields the tags in text. Text with no closing tag, line break tag or
// comment yields none, since its angle brackets are operators or type parameters.
func findTags(text string) iter.Seq[tag] {
	return func(yield func(tag) bool) {
		if !slices.ContainsFunc([]string{"</", "<br", "<wbr", "<!--"}, func(s string) bool {
			return strings.Contains(text, s)
		}) {
			return
		}
		for offset := 0; ; {
			index := strings.IndexByte(text[offset:], '<')
			if index < 0 {
				return
			}
			current, ok := parseTag(text, offset+index)
			offset += index + 1
			if !ok {
				continue
			}
			if !yield(current) {
				return
			}
			offset = current.end
		}
	}
}

func parseTag(text string, start int) (parsed tag, ok bool) {
	body := truncateText(text[start+1:], maxTagLength)
	length := strings.IndexAny(body, "<>")
	if length <= 0 || body[length] != '>' {
		return tag{}, false
	}
	parsed = tag{start: start, end: start + length + len("<>")}
	if strings.HasPrefix(body, "!--") {
		parsed.name = "!--"
		return parsed, true
	}
	body, parsed.isClosing = strings.CutPrefix(body, "/")
	parsed.name = body[:ascii.CountPrefix(body, func(c byte) bool { return ascii.IsName(c) || c == ':' })]
	next := body[len(parsed.name)]
	return parsed, ascii.IsLetter(body[0]) &&
		(isSpace(next) || next == '>' || strings.HasPrefix(body[len(parsed.name):], "/>"))
}

// getSubstitute returns the text that an HTML tag renders as. isHTML is false for other tags.
func (t tag) getSubstitute() (substitute string, isHTML bool) {
	switch strings.ToLower(t.name) {
	case "!--", "a", "b", "i", "u", "s", "em", "strong", "span", "font", "code", "tt", "kbd", "samp", "mark", "small",
		"sub", "sup", "wbr", "ins", "del", "abbr", "label":
		return "", true
	case "td", "th", "dt", "dd":
		return "\t", true
	case "br", "hr", "p", "div", "pre", "li", "ul", "ol", "dl", "tr", "table", "thead", "tbody", "blockquote",
		"body", "html",
		"h1", "h2", "h3", "h4", "h5", "h6":
		return "\n", true
	}
	return "", false
}

// findMarkup returns the tags in text or, if there are none, its strong emphasis
// markers. An XML element with only text becomes "name: text".
func findMarkup(text string) []formatting {
	var found []formatting
	var previous tag
	for current := range findTags(text) {
		substitute, isHTML := current.getSubstitute()
		switch {
		case isHTML:
			found = append(found, formatting{current.start, current.end, substitute})
		case current.isClosing && !previous.isClosing && previous.name == current.name:
			found = append(found,
				formatting{previous.start, previous.end, "\n" + current.name + ": "},
				formatting{current.start, current.end, "\n"})
		}
		previous = current
	}
	if len(found) > 0 {
		return found
	}
	return findStrongEmphasis(text)
}

func findStrongEmphasis(text string) (found []formatting) {
	const marker = "**"
	for offset := 0; ; {
		index := strings.Index(text[offset:], marker)
		if index < 0 {
			return found
		}
		offset += index + len(marker)
		content, _, isClosed := strings.Cut(truncateText(text[offset:], maxEmphasisLength), marker)
		if !isClosed || content == "" || strings.Trim(content, " */") != content || strings.Contains(content, "\n") {
			continue
		}
		end := offset + len(content)
		found = append(found, formatting{start: offset - len(marker), end: offset},
			formatting{start: end, end: end + len(marker)})
		offset = end + len(marker)
	}
}
