package apidesign

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/go-openapi/inflect"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/spec"
)

// Endpoint is one operation of an API.
type Endpoint struct {
	spec.Endpoint

	// resource is nil for a custom endpoint that belongs to no resource.
	resource *resource
	// isList is true for the paginated list endpoint of a resource.
	isList      bool
	operationID string
}

type resource struct {
	// plural and singular are space-separated words: "order items", "order item".
	plural, singular string
	schema, path     string
}

var (
	wordBoundaryPattern  = text.NewLazyRegexp(`(\p{Ll})(\p{Lu})`)
	pathParameterPattern = text.NewLazyRegexp(`\{[\w.-]+\}`)
)

func splitWords(name string) []string {
	spaced := strings.ToLower(wordBoundaryPattern().ReplaceAllString(name, "$1 $2"))
	return strings.FieldsFunc(spaced, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	})
}

// toIdentifier converts name to ASCII PascalCase, as OpenAPI requires for schema names.
func toIdentifier(name string) string {
	var out strings.Builder
	for _, word := range splitWords(name) {
		for i, r := range text.FoldName(word) {
			switch {
			case r > unicode.MaxASCII:
				fmt.Fprintf(&out, "U%04X", r)
			case i == 0:
				out.WriteRune(unicode.ToUpper(r))
			default:
				out.WriteRune(r)
			}
		}
	}
	return out.String()
}

func parseResources(nouns []string) ([]*resource, error) {
	var resources []*resource
	seen := map[string]string{}
	for _, noun := range nouns {
		parts := splitWords(noun)
		if len(parts) == 0 || strings.ContainsAny(strings.Trim(noun, "/"), "/{}") {
			return nil, fmt.Errorf("invalid resource %q: expected a noun such as \"users\"; "+
				"pass nested paths in the endpoints argument of generate_openapi", noun)
		}
		r := &resource{plural: strings.Join(parts, " "), path: "/" + url.PathEscape(strings.Join(parts, "-"))}
		last := len(parts) - 1
		parts[last] = singularize(parts[last])
		r.singular = strings.Join(parts, " ")
		r.schema = toIdentifier(r.singular)
		if previousNoun, exists := seen[r.schema]; previousNoun == noun {
			continue
		} else if exists {
			return nil, fmt.Errorf("duplicate resource: %q and %q have the same schema name", previousNoun, noun)
		}
		seen[r.schema] = noun
		resources = append(resources, r)
	}
	return resources, nil
}

func singularize(word string) string {
	// inflect would treat the final "s" of "address", "status" and "analysis" as a plural suffix.
	if !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us") && !strings.HasSuffix(word, "sis") {
		return cmp.Or(inflect.Singularize(word), word)
	}
	return word
}

func (r *resource) buildCRUDEndpoints() []Endpoint {
	item := r.path + "/{id}"
	return []Endpoint{
		{Method: http.MethodGet, Path: r.path, Summary: "List " + r.plural,
			operationID: "list" + toIdentifier(r.plural), resource: r, isList: true},
		{Method: http.MethodPost, Path: r.path, Summary: "Create one " + r.singular, operationID: "create" + r.schema,
			resource: r},
		{Method: http.MethodGet, Path: item, Summary: "Get one " + r.singular, operationID: "get" + r.schema,
			resource: r},
		{Method: http.MethodPut, Path: item, Summary: "Replace one " + r.singular, operationID: "replace" + r.schema,
			resource: r},
		{Method: http.MethodPatch, Path: item, Summary: "Update one " + r.singular, operationID: "update" + r.schema,
			resource: r},
		{Method: http.MethodDelete, Path: item, Summary: "Delete one " + r.singular, operationID: "delete" + r.schema,
			resource: r},
	}
}

func (e Endpoint) normalize() (Endpoint, error) {
	methods := []string{"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE"}
	e.Method = strings.ToUpper(strings.TrimSpace(e.Method))
	if !slices.Contains(methods, e.Method) {
		return e, fmt.Errorf("invalid method %q for path %q: expected one of %s",
			e.Method, e.Path, strings.Join(methods, ", "))
	}
	segments := strings.Split(strings.TrimPrefix(strings.TrimSpace(e.Path), "/"), "/")
	for i, segment := range segments {
		if name, isParameter := strings.CutPrefix(segment, ":"); isParameter {
			segments[i] = "{" + name + "}"
		}
	}
	path := "/" + strings.Join(segments, "/")
	if e.Path == "" || strings.ContainsAny(getPathShape(path), "{}?# \t\r\n") || strings.Contains(path, "//") {
		return e, fmt.Errorf("invalid path %q: expected the form /users/{id}, with no host, query or spaces", e.Path)
	}
	e.Path = path
	e.operationID = strings.ToLower(e.Method) + toIdentifier(strings.ReplaceAll(path, "{", " by "))
	return e, nil
}

// getPathShape replaces path parameters with a placeholder, so paths that differ only in parameter names are equal.
func getPathShape(path string) string { return pathParameterPattern().ReplaceAllString(path, "\x00") }

// buildEndpoints returns the endpoints of each resource, followed by the custom ones. A custom endpoint
// that matches a resource endpoint overrides its summary, description and parameter names.
func buildEndpoints(resources []*resource, custom []spec.Endpoint) ([]Endpoint, error) {
	var endpoints []Endpoint
	indexByKey := map[string]int{}
	for _, r := range resources {
		for _, e := range r.buildCRUDEndpoints() {
			indexByKey[e.Method+getPathShape(e.Path)] = len(endpoints)
			endpoints = append(endpoints, e)
		}
	}
	pathsByShape, seenKeys := map[string]string{}, map[string]bool{}
	for _, requested := range custom {
		e, err := Endpoint{Endpoint: requested}.normalize()
		if err != nil {
			return nil, err
		}
		key := e.Method + getPathShape(e.Path)
		if seenKeys[key] {
			return nil, fmt.Errorf("duplicate endpoint %s %s", e.Method, e.Path)
		}
		if other, ok := pathsByShape[getPathShape(e.Path)]; ok && other != e.Path {
			return nil, fmt.Errorf("paths %s and %s differ only in parameter names: use the same names", other, e.Path)
		}
		seenKeys[key], pathsByShape[getPathShape(e.Path)] = true, e.Path
		if i, ok := indexByKey[key]; ok {
			endpoints[i].Summary, endpoints[i].Description = cmp.Or(e.Summary, endpoints[i].Summary), e.Description
		} else {
			endpoints = append(endpoints, e)
		}
	}
	idCounts := map[string]int{}
	for i := range endpoints {
		e := &endpoints[i]
		e.Path = cmp.Or(pathsByShape[getPathShape(e.Path)], e.Path)
		idCounts[e.operationID]++
		if idCounts[e.operationID] > 1 {
			e.operationID = fmt.Sprintf("%s_%d", e.operationID, idCounts[e.operationID])
		}
	}
	return endpoints, nil
}
