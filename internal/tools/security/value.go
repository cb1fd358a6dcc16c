package security

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
)

// origin is the source of a string segment, ordered from most trusted to least trusted.
type origin uint8

const (
	originLiteral   origin = iota // text in the source
	originSafe                    // a number, a constant, or something escaped
	originComputed                // the result of a call, or a variable that was validated
	originDerived                 // the result of a call that was given data from a request
	originStored                  // the object's own state, or a variable from outside the file
	originField                   // a field or an element of a parameter
	originParameter               // a value from a caller or the command line
	originRequest                 // a value from a remote client
)

// segment is literal text, or a dynamic segment whose content is known only at run time.
type segment struct {
	text   string
	origin origin
	// concatNode is the expression that concatenated a dynamic segment with other segments.
	concatNode *syntax.Node
	// isURLEncoded marks a URLSearchParams, which is safe as text although its entries are not.
	isURLEncoded bool
}

// taintValue is the abstract value of a string: its segments in order.
type taintValue []segment

// dynamicMarker represents a dynamic segment in the output of taintValue.renderText.
const dynamicMarker = "\x00"

// These limits on a taintValue keep the analysis linear in the file size.
const maxSegments, maxLiteralBytes = 64, 2000

func newDynamicValue(o origin) taintValue { return taintValue{{origin: o}} }

func newLiteralValue(text string) taintValue {
	if len(text) > maxLiteralBytes {
		text = text[:maxLiteralBytes/2] + " " + text[len(text)-maxLiteralBytes/2:]
	}
	return taintValue{{text: text}}
}

func (v taintValue) getMaxOrigin() origin {
	mostTainted := originLiteral
	for _, p := range v {
		mostTainted = max(mostTainted, p.origin)
	}
	return mostTainted
}

// getElement returns the value of a field or an element of v.
func (v taintValue) getElement() taintValue {
	if v.getMaxOrigin() == originParameter {
		return newDynamicValue(originField)
	}
	return newDynamicValue(max(v.getMaxOrigin(), originSafe))
}

func (v taintValue) hasText() bool {
	return slices.ContainsFunc(v, func(p segment) bool { return p.text != "" })
}

func (v taintValue) isRequestText() bool { return v.getMaxOrigin() == originRequest && v.hasText() }

func (v taintValue) renderText() string {
	var text strings.Builder
	for _, p := range v {
		text.WriteString(p.text)
		if p.origin != originLiteral {
			text.WriteString(dynamicMarker)
		}
	}
	return text.String()
}

func selectMoreTainted(a, b taintValue) taintValue {
	if b.getMaxOrigin() > a.getMaxOrigin() {
		return b
	}
	return a
}

// concatValues concatenates values, and records node as the concatenating expression.
func concatValues(node *syntax.Node, values ...taintValue) taintValue {
	var joined taintValue
	for _, v := range values {
		for _, p := range v {
			if p.isURLEncoded {
				p.origin = originSafe
			}
			if p.origin != originLiteral && p.concatNode == nil {
				p.concatNode = node
			}
			if p.origin != originLiteral || p.text != "" {
				joined = append(joined, p)
			}
		}
	}
	if len(joined) > maxSegments {
		// Keep the prefix, which identifies the kind of string, and the most recently appended segments.
		joined = slices.Concat(joined[:maxSegments/2], joined[len(joined)-maxSegments/2:])
	}
	return joined
}

// A placeholder's first group names or numbers its argument, and its second gives the type.
var (
	percentPlaceholder = text.NewLazyRegexp(`%%|%(?:[(\[](\w+)[)\]])?[-+#0-9.]*([a-zA-Z])`)
	bracePlaceholder   = text.NewLazyRegexp(`\{\{|\{(\w*)[^{}:]*(?::[^{}]*?([dfx]?))?\}`)
)

// callArguments are the values given to a call.
type callArguments struct {
	positional []taintValue
	named      map[string]taintValue
}

func (a callArguments) getPositional(i int) taintValue {
	if i < 0 || i >= len(a.positional) {
		return nil
	}
	return a.positional[i]
}

// applyFormat substitutes args into the placeholders of format. first is the index base of numbered placeholders.
func applyFormat(node *syntax.Node, format taintValue, placeholder *regexp.Regexp, first int,
	args callArguments) taintValue {
	var formatted []taintValue
	next := 0
	for _, p := range format {
		offset := 0
		for _, m := range placeholder.FindAllStringSubmatchIndex(p.text, -1) {
			group := func(i int) string { return p.text[max(m[2*i], 0):max(m[2*i+1], 0)] }
			if group(0) == "%%" || group(0) == "{{" {
				continue
			}
			argument := args.named[group(1)]
			if number, err := strconv.Atoi(group(1)); err == nil {
				argument, next = args.getPositional(number-first), number-first+1
			} else if group(1) == "" {
				argument, next = args.getPositional(next), next+1
			}
			if group(2) != "" && strings.Contains("dfgxXtic", group(2)) {
				argument = newDynamicValue(originSafe)
			} else if argument == nil {
				argument = newDynamicValue(originComputed)
			}
			formatted, offset = append(formatted, newLiteralValue(p.text[offset:m[0]]), argument), m[1]
		}
		p.text = p.text[offset:]
		formatted = append(formatted, taintValue{p})
	}
	return concatValues(node, formatted...)
}
