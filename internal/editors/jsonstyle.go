package editors

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonStyle is how a file breaks and indents its lines. The zero style stays on one line.
type jsonStyle struct{ newline, indentUnit string }

func detectJSONStyle(src string, root hujson.Value) jsonStyle {
	style := jsonStyle{detectNewline(src), "  "}
	if top, ok := root.Value.(*hujson.Object); ok && len(top.Members) > 0 {
		style.indentUnit = cmp.Or(getIndent(src, top.Members[0].Name.StartOffset), style.indentUnit)
	}
	return style
}

// getIndent returns the indentation of the line that contains offset.
func getIndent(src string, offset int) string {
	line := src[strings.LastIndexByte(src[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// formatLineStart begins a new line at an indentation.
func (s jsonStyle) formatLineStart(indent string) string {
	if s.newline == "" {
		return " "
	}
	return s.newline + indent
}

func (s jsonStyle) render(value any, indent string) string {
	switch value := value.(type) {
	case object:
		members := make([]string, len(value))
		for i, f := range value {
			members[i] = s.renderChild(f, indent+s.indentUnit)
		}
		return "{" + strings.Join(members, ",") + s.formatLineStart(indent) + "}"
	case []string:
		return "[" + quoteStrings(value) + "]"
	case appendedItem:
		return "[" + s.renderChild(value.value, indent+s.indentUnit) + s.formatLineStart(indent) + "]"
	case string:
		return quoteString(value)
	}
	return fmt.Sprint(value) // A bool or a json.Number.
}

// renderChild renders a field of an object, or an item of a list, on a new line.
func (s jsonStyle) renderChild(value any, indent string) string {
	if f, isField := value.(field); isField {
		return s.formatLineStart(indent) + quoteString(f.name) + ": " + s.render(f.value, indent)
	}
	return s.formatLineStart(indent) + s.render(value, indent)
}

// addChild appends to an object or a list, after any comments that follow its last child.
func (s jsonStyle) addChild(src string, parent hujson.Value, value any) string {
	children := listChildren(parent)
	closing := parent.EndOffset - 1
	end := len(strings.TrimRight(src[:closing], " \t\r\n"))
	gap, outer := src[end:closing], getIndent(src, parent.StartOffset)
	if lineEnd := strings.IndexAny(gap, "\r\n"); lineEnd >= 0 {
		end, gap = end+lineEnd, gap[lineEnd:]
	} else if len(children) == 0 {
		end, gap = closing, s.formatLineStart(outer)
	}
	if len(children) == 0 {
		return src[:end] + s.renderChild(value, outer+s.indentUnit) + gap + src[closing:]
	}
	if !strings.Contains(gap, "\n") {
		s = jsonStyle{}
	}
	last := children[len(children)-1]
	added := s.renderChild(value, getIndent(src, last.start))
	if hasTrailingComma := last.value.AfterExtra != nil; hasTrailingComma {
		return src[:end] + added + "," + src[end:]
	}
	return src[:last.value.EndOffset] + "," + src[last.value.EndOffset:end] + added + src[end:]
}
