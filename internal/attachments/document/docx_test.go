package document_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/attachments/document"
	"github.com/conclave/conclave/internal/attachments/document/documenttest"
)

func TestExtractDOCX(t *testing.T) {
	paragraph := documenttest.FormatParagraph
	formatItem := func(listID, level int, content string) string {
		return fmt.Sprintf(`<w:p><w:pPr><w:numPr><w:ilvl w:val="%d"/><w:numId w:val="%d"/></w:numPr></w:pPr>`+
			`<w:r><w:t>%s</w:t></w:r></w:p>`, level, listID, content)
	}
	numbering := `<w:abstractNum w:abstractNumId="0">
		<w:lvl w:ilvl="0"><w:start w:val="3"/><w:numFmt w:val="upperRoman"/><w:lvlText w:val="%1."/></w:lvl>
		<w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="(%2)"/></w:lvl></w:abstractNum>
		<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
		<w:num w:numId="2"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>`
	for name, test := range map[string]struct {
		body, expected string
		parts          map[string]string
		omissions      []string
	}{
		"runs, tabs and breaks": {
			body: `<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Mó</w:t></w:r>` +
				`<w:r><w:t>vil</w:t><w:tab/><w:t>a &amp; b</w:t><w:br/><w:instrText>PAGE</w:instrText><w:t>c</w:t></w:r></w:p>`,
			expected: "Móvil\ta & b\nc\n",
		},
		"table with a merged cell": {
			body: `<w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr>` + paragraph("Name") + `</w:tc><w:tc>` +
				paragraph("Cost") +
				`</w:tc></w:tr><w:tr><w:trPr><w:del/></w:trPr><w:tc>` + paragraph("a|b") + paragraph("c") +
				`</w:tc></w:tr></w:tbl>`,
			expected: "| Name | | Cost | \n[deleted row] | a\\|b c | \n",
		},
		"tracked changes": {
			body:     `<w:p><w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins><w:r><w:t>60</w:t></w:r></w:ins></w:p>`,
			expected: "[deleted: 30][inserted: 60]\n",
		},
		"formatting that changes meaning": {
			body: `<w:p><w:r><w:t>10</w:t></w:r><w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>6</w:t></w:r>` +
				`<w:r><w:rPr><w:strike/></w:rPr><w:t>old</w:t></w:r><w:r><w:rPr><w:strike w:val="0"/></w:rPr><w:t>new</w:t></w:r>` +
				`<w:r><w:rPr><w:vanish/></w:rPr><w:t>note</w:t></w:r></w:p>`,
			expected: "10^(6)~~old~~new[hidden: note]\n",
		},
		"fraction": {
			body:     `<w:p><f><num><r><t>1</t></r></num><den><r><t>2</t></r></den></f></w:p>`,
			expected: "(1)/(2)\n",
		},
		"header, footnote and comment": {
			body: `<w:p><w:r><w:t>Claim</w:t><w:footnoteReference w:id="1"/><w:commentReference w:id="0"/></w:r></w:p>`,
			parts: map[string]string{
				"header": paragraph("Draft"), "footer": "<w:p/>",
				"footnotes": `<w:footnote w:type="separator" w:id="0"/><w:footnote w:id="1">` + paragraph("Source") +
					`</w:footnote>`,
				"comments": `<w:comment w:id="0" w:author="Legal">` + paragraph("Check") + `</w:comment>`,
			},
			expected: "Claim[^footnote1][^comment0]\n\n[Page header]\nDraft\n\n[^footnote1]: Source \n[^comment0]: (Legal) Check \n",
		},
		"list numbers": {
			body: formatItem(1, 0, "A") + formatItem(1, 1, "B") + formatItem(1, 1, "C") + formatItem(1, 0, "D") +
				formatItem(1, 1, "E") + formatItem(2, 0, "F"),
			parts:    map[string]string{"numbering": numbering},
			expected: "III. A\n  (a) B\n  (b) C\nIV. D\n  (a) E\nI. F\n",
		},
		"heading numbered by an inherited style": {
			body: `<w:p><w:pPr><w:pStyle w:val="Clause"/></w:pPr><w:r><w:t>Scope</w:t></w:r></w:p>`,
			parts: map[string]string{"numbering": numbering, "styles": `<w:style w:styleId="Clause"><w:basedOn w:val="H1"/></w:style>
				<w:style w:styleId="H1"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr><w:outlineLvl w:val="0"/></w:pPr></w:style>`},
			expected: "# III. Scope\n",
		},
		"text box appears once": {
			body: `<w:p><w:r><AlternateContent><Choice><w:txbxContent>` + paragraph("Box") +
				`</w:txbxContent></Choice>` +
				`<Fallback>` + paragraph("Box") + `</Fallback></AlternateContent></w:r></w:p>`,
			expected: " [Box ] \n",
		},
		"link and image": {
			body:      `<w:p><w:hyperlink r:id="link"><w:r><w:t>See</w:t></w:r></w:hyperlink><w:r><w:drawing><blip/></w:drawing></w:r></w:p>`,
			expected:  "See <https://example.com/a>[image, not included]\n",
			omissions: []string{"1 image"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			content, err := document.ExtractDOCX(documenttest.BuildDOCX(t, test.body, test.parts), maxBytes)
			require.NoError(t, err)
			assert.Equal(t, document.Content{Text: test.expected, Omissions: test.omissions}, content)
		})
	}
}

func TestExtractDOCXRefusals(t *testing.T) {
	for name, test := range map[string]struct{ body, expected string }{
		"only an image":       {"<w:p><blip/></w:p>", "no extractable text"},
		"text over the limit": {documenttest.FormatParagraph(strings.Repeat("a", maxBytes+1)), "size limit"},
		"XML over the limit":  {strings.Repeat(" ", 65<<20), "size limit"},
		"too many elements":   {strings.Repeat("<a/>", 3_000_001), "size limit"},
		"excessive nesting":   {strings.Repeat("<a>", 100_000) + strings.Repeat("</a>", 100_000), "invalid"},
		"malformed XML":       {"<w:p>", "invalid"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := document.ExtractDOCX(documenttest.BuildDOCX(t, test.body, nil), maxBytes)
			assert.ErrorContains(t, err, test.expected)
		})
	}
}
