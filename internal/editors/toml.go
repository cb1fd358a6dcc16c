package editors

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlFormat edits TOML in place, at the offsets that the parser reports.
type tomlFormat struct{}

func (tomlFormat) decode(src string) (map[string]any, error) {
	doc := map[string]any{}
	err := toml.Unmarshal([]byte(src), &doc)
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		return nil, fmt.Errorf("line %d: %s", line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return doc, err
}

// tomlNode is a table header or a value, with its offsets in the source.
type tomlNode struct {
	path []string
	kind unstable.Kind
	// start is where a value begins, or a header's last key ends. Only strings have an end.
	start, end int
	empty      bool
}

func (tomlFormat) apply(src string, e edit) (string, error) {
	target, err := findDeepestNode(src, e.path)
	if err != nil {
		return "", err
	}
	rest, newline := e.path[len(target.path):], detectNewline(src)
	if len(rest) == 0 {
		return target.replace(src, e.value)
	}
	pair := strings.Join(rest, ".") + " = " + renderTOML(e.value)
	fields, isObject := e.value.(object)
	switch isWholeEntry := isObject && e.path[len(e.path)-1] == serverName; {
	case target.kind == unstable.InlineTable && target.empty:
		return src[:target.start+1] + pair + src[target.start+1:], nil
	case target.kind == unstable.InlineTable:
		return src[:target.start+1] + " " + pair + "," + src[target.start+1:], nil
	case target.kind != unstable.Table:
		return "", newTypeError(src, target.start, target.path, "a table")
	case isWholeEntry:
		if src != "" {
			src = ensureTrailingNewline(src) + newline
		}
		return src + "[" + strings.Join(e.path, ".") + "]" + newline + renderTOMLPairs(fields, newline) + newline, nil
	case len(target.path) == 0:
		return pair + newline + src, nil
	}
	src = ensureTrailingNewline(src)
	belowHeader := target.start + strings.IndexByte(src[target.start:], '\n') + 1
	return src[:belowHeader] + getIndent(src, target.start) + pair + newline + src[belowHeader:], nil
}

func (p tomlNode) replace(src string, value any) (string, error) {
	kind := "a table"
	switch value := value.(type) {
	case string:
		if kind = "a string"; p.kind == unstable.String {
			return src[:p.start] + quoteString(value) + src[p.end:], nil
		}
	case []string:
		if kind = "a list"; p.kind == unstable.Array {
			return prependItems(src, p.start, p.empty, value), nil
		}
	}
	return "", newTypeError(src, p.start, p.path, kind)
}

// findDeepestNode returns the node at path in src, or else its nearest ancestor.
func findDeepestNode(src string, path []string) (tomlNode, error) {
	deepest := tomlNode{kind: unstable.Table}
	var visit func(parent []string, node *unstable.Node) []string
	visit = func(parent []string, node *unstable.Node) []string {
		target := newTOMLNode(src, parent, node)
		if depth := len(target.path); depth <= len(path) && slices.Equal(target.path, path[:depth]) &&
			depth > len(deepest.path) {
			deepest = target
		}
		if target.kind == unstable.InlineTable {
			for pairs := node.Value().Children(); pairs.Next(); {
				visit(target.path, pairs.Node())
			}
		}
		return target.path
	}
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(src)); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			visit(table, node)
		} else {
			table = visit(nil, node)
		}
	}
	return deepest, parser.Error()
}

func newTOMLNode(src string, parent []string, node *unstable.Node) tomlNode {
	target := tomlNode{path: slices.Clone(parent), kind: node.Kind}
	for keys := node.Key(); keys.Next(); {
		key := keys.Node()
		target.path = append(target.path, string(key.Data))
		target.start = int(key.Raw.Offset + key.Raw.Length)
	}
	if node.Kind == unstable.KeyValue {
		value := node.Value()
		target.kind, target.empty = value.Kind, value.Child() == nil
		target.start = len(src) - len(strings.TrimLeft(src[target.start:], " \t="))
		target.end = target.start + int(value.Raw.Length)
	}
	return target
}

func renderTOML(value any) string {
	if fields, ok := value.(object); ok {
		return "{ " + renderTOMLPairs(fields, ", ") + " }"
	}
	// Strings and their lists are written as in JSON.
	return jsonStyle{}.render(value, "")
}

func renderTOMLPairs(fields object, separator string) string {
	pairs := make([]string, len(fields))
	for i, f := range fields {
		pairs[i] = f.name + " = " + renderTOML(f.value)
	}
	return strings.Join(pairs, separator)
}
