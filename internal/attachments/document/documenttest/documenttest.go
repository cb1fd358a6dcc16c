// Package documenttest builds minimal PDF and DOCX files for tests.
package documenttest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// ImageContent is a PDF content stream that covers the page with an image, as a scan does.
const ImageContent = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q "

// Page is a page of a PDF.
type Page struct {
	// Content is the content stream, and Filter the name of its encoding, if any.
	Content, Filter string
	// Annotations holds the dictionaries of the Annots array.
	Annotations string
}

// NewTextPage returns a page with one line of ASCII text.
func NewTextPage(line string) Page {
	return Page{Content: "BT /F1 12 Tf 72 700 Td (" + line + ") Tj ET "}
}

// BuildPDF returns a PDF whose font F1 is Helvetica.
func BuildPDF(pages ...Page) []byte {
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"}
	var pageRefs []string
	for _, page := range pages {
		pageRefs = append(pageRefs, fmt.Sprintf("%d 0 R", len(objects)+1))
		filter := ""
		if page.Filter != "" {
			filter = "/Filter/" + page.Filter
		}
		objects = append(objects,
			fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F1 3 0 R>>>>"+
				"/Contents %d 0 R/Annots[%s]>>", len(objects)+2, page.Annotations),
			fmt.Sprintf("<</Length %d%s>>\nstream\n%s\nendstream", len(page.Content), filter, page.Content))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(pages), strings.Join(pageRefs, " "))
	file := []byte("%PDF-1.4\n")
	table := fmt.Appendf(nil, "xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table = fmt.Appendf(table, "%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(file, "%strailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", table,
		len(objects)+1, len(file))
}

// FormatParagraph returns a DOCX paragraph with one run.
func FormatParagraph(content string) string {
	return "<w:p><w:r><w:t>" + content + "</w:t></w:r></w:p>"
}

// BuildDOCX returns a DOCX file. parts maps a relationship type, such as "footnotes", to its part's inner XML.
func BuildDOCX(t testing.TB, body string, parts map[string]string) []byte {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	addPart := func(name, root, content string) {
		writer, err := archive.Create(name)
		require.NoError(t, err)
		_, err = fmt.Fprintf(writer, `<?xml version="1.0"?><%s xmlns:w="urn:w" xmlns:r="urn:r">%s</%[1]s>`,
			root, content)
		require.NoError(t, err)
	}
	addPart("word/document.xml", "w:document", "<w:body>"+body+"</w:body>")
	relationships := `<Relationship Id="link" Type="urn:r/hyperlink" Target="https://example.com/a" TargetMode="External"/>`
	for _, kind := range slices.Sorted(maps.Keys(parts)) {
		addPart("word/"+kind+".xml", "w:"+kind, parts[kind])
		relationships += fmt.Sprintf(`<Relationship Id="%s" Type="urn:r/%[1]s" Target="%[1]s.xml"/>`, kind)
	}
	addPart("word/_rels/document.xml.rels", "Relationships", relationships)
	require.NoError(t, archive.Close())
	return file.Bytes()
}
