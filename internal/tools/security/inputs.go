package security

import (
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
)

// requestMembers lists the request members that hold client input in common JavaScript and Python frameworks.
var requestMembers = []string{
	"query", "body", "params", "param", "headers", "cookies", "originalUrl",
	"args", "form", "values", "json", "get_json", "data", "GET", "POST", "COOKIES", "query_params", "path_params",
	"match_info",
}

// getInputOrigin returns the origin of member n if it is a source of external input, else originLiteral.
func (t *taintAnalyzer) getInputOrigin(n *syntax.Node) origin {
	receiver := n.Child(0)
	switch {
	case n.Text == "argv" && receiver.Is(syntax.Name, "sys", "process"),
		n.Text == "Args" && receiver.Is(syntax.Name, "os"):
		return originParameter
	case t.adapter.isRequestInput(t, receiver, n):
		return originRequest
	}
	return originLiteral
}

func isRequestMember(receiver, n *syntax.Node) bool {
	return (receiver.Text == "req" || receiver.Text == "request") && n.Is(syntax.Member, requestMembers...)
}

// mayReadRequest reports whether the lower-case code may have a source of originRequest.
func mayReadRequest(code string) bool {
	for _, receiver := range []string{"req.", "request.", "ctx."} {
		for _, rest := range strings.Split(code, receiver)[1:] {
			for _, member := range requestMembers {
				if len(rest) >= len(member) && strings.EqualFold(rest[:len(member)], member) {
					return true
				}
			}
		}
	}
	return text.ContainsAny(code, "location.hash", "location.search", "searchparams.get", "http.request",
		"gin.context", "echo.context", "fiber.ctx", "def resolve_", "def mutate(", "parent, args", "root, args") ||
		hasUntrustedName(code) ||
		strings.Contains(code, "def ") && text.ContainsAny(code, `("/`, `('/`)
}

// findRoutePath returns the path argument of a Python decorator such as @app.route("/users/<id>"), or nil.
func findRoutePath(decorators []*syntax.Node) *syntax.Node {
	for _, d := range decorators {
		if d.Is(syntax.Call) && d.Child(0).Is(syntax.Member, "route", "get", "post", "put", "patch", "delete") &&
			d.Child(1).Is(syntax.String) && strings.HasPrefix(d.Child(1).Text, "/") {
			return d.Child(1)
		}
	}
	return nil
}

var safeTypeName = text.NewLazyRegexp(`^(u?int\d*|float\d*|bool|boolean|number|bigint|UUID|Literal)\b`)

// getResolverArguments returns the client-supplied parameters of a GraphQL resolver.
func getResolverArguments(function *syntax.Node) []*syntax.Node {
	parameters := function.Child(0)
	switch {
	case parameters.Child(1).Is(syntax.Pair, "info") &&
		(function.Text == "mutate" || strings.HasPrefix(function.Text, "resolve_")):
		return parameters.Children[2:]
	case parameters.Child(1).Is(syntax.Pair, "args") &&
		parameters.Child(0).Is(syntax.Pair, "parent", "root", "_parent", "_root"):
		return parameters.Children[1:2]
	}
	return nil
}

func (t *taintAnalyzer) getAnnotatedParameterOrigin(p, route *syntax.Node) origin {
	// The syntax tree omits type annotations, so read them from the parameter's source line.
	_, annotation, _ := strings.Cut(t.lines.Line(p.Line), p.Text+": ")
	switch {
	case safeTypeName().MatchString(annotation),
		route != nil && text.ContainsAny(route.Text, "<int:"+p.Text+">", "<uuid:"+p.Text+">"):
		return originSafe
	case p.Text == "self" || p.Text == "cls":
		return originStored
	case hasUntrustedName(p.Text), route != nil && (text.ContainsAny(route.Text, p.Text+">", "{"+p.Text) ||
		strings.HasPrefix(annotation, "str") && p.Child(0) == nil):
		return originRequest
	}
	return originParameter
}

// hasUntrustedName reports whether name marks a variable as untrusted input.
func hasUntrustedName(name string) bool {
	return text.ContainsAny(strings.ToLower(name), "userinput", "user_input", "untrusted")
}

func isConstantName(name string) bool {
	return len(name) > 3 && name == strings.ToUpper(name)
}

func isEscaper(function string) bool {
	name := strings.ToLower(function)
	switch name {
	case "int", "float", "bool", "len", "number", "parseint", "parsefloat", "atoi", "itoa", "formatint", "tofixed",
		"encodeuricomponent", "urlencode":
		return true
	}
	return text.ContainsAny(name, "escape", "quote", "sanitiz", "sanitis") &&
		!text.ContainsAny(name, "unescape", "unquote")
}

// isAccessorMethod reports whether method returns part of its receiver unchanged.
func isAccessorMethod(method string) bool {
	switch strings.ToLower(method) {
	case "get", "getall", "getlist", "getone", "query", "pop", "split", "join", "read":
		return true
	}
	return false
}

// preservesText reports whether function returns its receiver or first argument without sanitizing it.
func preservesText(function string) bool {
	switch strings.ToLower(function) {
	case "str", "string", "tostring", "trim", "trimspace", "strip", "lower", "upper", "tolower", "toupper",
		"tolowercase", "touppercase",
		"slice", "substring", "substr", "encode", "decode", "decodeuri", "decodeuricomponent", "unquote", "dedent":
		return true
	}
	return false
}
