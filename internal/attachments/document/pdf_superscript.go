package document

import (
	"slices"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"
)

// markSuperscripts inserts "^" where a number ends in raised digits. Without it, an exponent
// or a footnote mark would change the number: 10^6 would read as 106.
func (p pdfPage) markSuperscripts(textPage references.FPDF_TEXTPAGE, body string) string {
	// PDFium indexes text by UTF-16 code unit.
	units := utf16.Encode([]rune(body))
	marked := make([]uint16, 0, len(units))
	isDigit := func(unit uint16) bool { return unit >= '0' && unit <= '9' }
	for start := 0; start < len(units); {
		end := start + 1
		for isDigit(units[start]) && end < len(units) && isDigit(units[end]) {
			end++
		}
		// The digits from index to end are the superscript.
		index := end
		for index > start+1 && isSuperscript(p.getCharacterBox(textPage, index-1), p.getCharacterBox(textPage, start)) {
			index--
		}
		marked = append(marked, units[start:end]...)
		if index < end {
			marked = slices.Insert(marked, len(marked)-(end-index), '^')
		}
		start = end
	}
	return string(utf16.Decode(marked))
}

func isSuperscript(box, base structs.FPDF_FS_RECTF) bool {
	baseHeight := base.Top - base.Bottom
	return box.Top-box.Bottom < 0.9*baseHeight && box.Bottom-base.Bottom > 0.15*baseHeight
}

// getCharacterBox returns an empty box for a character that has none.
func (p pdfPage) getCharacterBox(textPage references.FPDF_TEXTPAGE, textIndex int) structs.FPDF_FS_RECTF {
	character, err := p.instance.FPDFText_GetCharIndexFromTextIndex(
		&requests.FPDFText_GetCharIndexFromTextIndex{TextPage: textPage, NTextIndex: textIndex})
	if err != nil {
		return structs.FPDF_FS_RECTF{}
	}
	box, err := p.instance.FPDFText_GetLooseCharBox(
		&requests.FPDFText_GetLooseCharBox{TextPage: textPage, Index: character.CharIndex})
	if err != nil {
		return structs.FPDF_FS_RECTF{}
	}
	return box.Rect
}
