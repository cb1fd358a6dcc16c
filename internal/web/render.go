package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

//go:embed templates assets
var embeddedFiles embed.FS

// getExportTemplates has no base path, which must never appear in an exported file.
var getExportTemplates = sync.OnceValue(func() *template.Template { return parseTemplates("") })

// parseTemplates returns the templates, whose links start with basePath.
func parseTemplates(basePath string) *template.Template {
	templates := template.New("")
	templates.Funcs(getTemplateFuncs()).Funcs(template.FuncMap{
		"include": func(name string, data any) (template.HTML, error) {
			var html strings.Builder
			err := templates.ExecuteTemplate(&html, name, data)
			return template.HTML(html.String()), err
		},
		"base":   func() string { return basePath },
		"runURL": func(id string) string { return basePath + GetRunPath(id) },
	})
	return template.Must(templates.ParseFS(embeddedFiles, "templates/*.html"))
}

// renderTemplate strips bidirectional overrides, which survive HTML escaping and could disguise a review's text.
func renderTemplate(templates *template.Template, name string, data any) (string, error) {
	var html strings.Builder
	if err := templates.ExecuteTemplate(&html, name, data); err != nil {
		return "", fmt.Errorf("render template %q: %w", name, err)
	}
	return text.StripControlCharacters(html.String()), nil
}

// getStylesheet concatenates the CSS files. It strips carriage returns, which would break the CSP hash.
var getStylesheet = sync.OnceValue(func() []byte {
	var combined []byte
	names, _ := fs.Glob(embeddedFiles, "assets/*.css") // The pattern is valid, and the files are embedded.
	for _, name := range names {
		css, _ := embeddedFiles.ReadFile(name)
		combined = append(combined, bytes.ReplaceAll(css, []byte("\r"), nil)...)
	}
	return appendVisibilityRules(combined)
})

func hashContent(content []byte) string {
	sum := sha256.Sum256(content)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	content, err := embeddedFiles.ReadFile("assets/" + name)
	if name == "page.css" {
		content, err = getStylesheet(), nil
	}
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", `"`+hashContent(content)+`"`)
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// exportHTML renders a run as one HTML file with no scripts or external resources.
func exportHTML(envelope run.Envelope) (string, error) {
	return renderTemplate(getExportTemplates(), "export", struct {
		Run       runView
		Style     template.CSS
		StyleHash string
	}{buildRunView(envelope), template.CSS(getStylesheet()), hashContent(getStylesheet())})
}
