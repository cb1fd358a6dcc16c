package document_test

import (
	"bytes"
	"compress/zlib"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/attachments/document"
	"github.com/conclave/conclave/internal/attachments/document/documenttest"
)

const maxBytes = 1 << 20

func TestExtractPDF(t *testing.T) {
	textPage, scannedPage := documenttest.NewTextPage("First page"),
		documenttest.Page{Content: documenttest.ImageContent}
	extract := func(pages ...documenttest.Page) (document.Content, error) {
		return document.ExtractPDF(documenttest.BuildPDF(pages...), maxBytes)
	}

	t.Run("pages are numbered, and a blank one is no omission", func(t *testing.T) {
		content, err := extract(textPage, documenttest.Page{}, documenttest.NewTextPage("Total 106"))
		require.NoError(t, err)
		assert.Equal(t, document.Content{Text: "[Page 1]\nFirst page\n\n[Page 2]\n\n\n[Page 3]\nTotal 106\n\n"},
			content)
	})
	t.Run("scanned pages are reported, with or without a stamp", func(t *testing.T) {
		stampedPage := documenttest.Page{Content: documenttest.ImageContent + documenttest.NewTextPage("3").Content}
		content, err := extract(textPage, scannedPage, stampedPage)
		require.NoError(t, err)
		assert.Equal(t, []string{"2 pages without a text layer (page 2, 3)"}, content.Omissions)
		assert.Equal(t, 2, strings.Count(content.Text, "is not included"))
	})
	t.Run("a scan is refused", func(t *testing.T) {
		_, err := extract(scannedPage)
		require.ErrorIs(t, err, document.ErrNoText)
		assert.ErrorContains(t, err, "OCR")
	})
	t.Run("form values and comments are included", func(t *testing.T) {
		page := textPage
		page.Annotations = "<</Subtype/Widget/FT/Tx/T(amount)/V(250)/Rect[0 0 9 9]>> <</Subtype/Text/Contents(Too low)/Rect[0 0 9 9]>>"
		content, err := extract(page)
		require.NoError(t, err)
		assert.Contains(t, content.Text, "[form field amount: 250]\n[comment: Too low]")
	})
	t.Run("an exponent does not join its base", func(t *testing.T) {
		content, err := extract(documenttest.Page{Content: "BT /F1 12 Tf 72 700 Td (Limit 10) Tj /F1 8 Tf 4 Ts (12) Tj ET"})
		require.NoError(t, err)
		assert.Contains(t, content.Text, "Limit 10^12")
	})
	t.Run("text over the limit is refused after decompression", func(t *testing.T) {
		var compressed bytes.Buffer
		writer := zlib.NewWriter(&compressed)
		_, err := writer.Write([]byte("BT /F1 1 Tf 2 TL 9 780 Td " +
			strings.Repeat("(one more line of text) ' ", 200) + "ET"))
		require.NoError(t, err)
		require.NoError(t, writer.Close())
		_, err = document.ExtractPDF(documenttest.BuildPDF(documenttest.Page{Content: compressed.String(),
			Filter: "FlateDecode"}), 2000)
		assert.ErrorIs(t, err, document.ErrTextTooLarge)
	})
	t.Run("a truncated file is refused", func(t *testing.T) {
		_, err := document.ExtractPDF(documenttest.BuildPDF(textPage)[:60], maxBytes)
		assert.ErrorContains(t, err, "truncated")
	})
}
