package document

import (
	"strings"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/conclave/conclave/internal/text"
)

const (
	// maxStampBytes is the most text that a scan is assumed to carry, such as a page number or a scanner's name.
	maxStampBytes = 200
	// unicodeSampleCount is how many characters of a page are checked for a Unicode mapping.
	unicodeSampleCount = 32
)

type pdfPage struct {
	instance pdfium.Pdfium
	page     requests.Page
}

// extract returns the page's text. isUnreadable is set for a scan, and for fonts that have no Unicode mapping.
func (p pdfPage) extract(maxBytes int) (pageText string, isUnreadable bool, err error) {
	body, err := p.readBody(maxBytes)
	if err != nil {
		return "", false, err
	}
	if len(body) <= maxStampBytes {
		if isUnreadable, err = p.hasUnreadContent(body != ""); err != nil {
			return "", false, err
		}
	}
	annotations, err := p.readAnnotations(maxBytes)
	return strings.TrimSpace(body + "\n" + annotations), isUnreadable, err
}

func (p pdfPage) readBody(maxBytes int) (string, error) {
	loaded, err := p.instance.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: p.page})
	if err != nil {
		return "", err
	}
	textPage := loaded.TextPage
	defer func() { _, _ = p.instance.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: textPage}) }()
	countResponse, err := p.instance.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: textPage})
	if err != nil || countResponse.Count <= 0 {
		return "", err
	}
	if countResponse.Count > maxBytes {
		return "", ErrTextTooLarge
	}
	if p.lacksUnicodeMapping(textPage, countResponse.Count) {
		return "", nil
	}
	extracted, err := p.instance.FPDFText_GetText(
		&requests.FPDFText_GetText{TextPage: textPage, Count: countResponse.Count})
	if err != nil {
		return "", err
	}
	// PDFium replaces a hyphen at the end of a line, and that line break, with one of these.
	body := strings.NewReplacer("\x02", "-\n", "\uFFFE", "-\n").Replace(p.markSuperscripts(textPage, extracted.Text))
	return strings.TrimSpace(text.StripControlCharacters(body)), nil
}

// lacksUnicodeMapping reports whether most characters are glyph indices, which would read as random text.
func (p pdfPage) lacksUnicodeMapping(textPage references.FPDF_TEXTPAGE, characterCount int) bool {
	unmappedCount := 0
	for sample := range unicodeSampleCount {
		result, err := p.instance.FPDFText_HasUnicodeMapError(&requests.FPDFText_HasUnicodeMapError{
			TextPage: textPage, Index: sample * characterCount / unicodeSampleCount,
		})
		if err == nil && result.HasUnicodeMapError {
			unmappedCount++
		}
	}
	return 2*unmappedCount > unicodeSampleCount
}

// hasUnreadContent reports whether a page without text draws anything, or one with text is mostly images.
func (p pdfPage) hasUnreadContent(hasText bool) (bool, error) {
	objects, err := p.instance.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: p.page})
	if err != nil {
		return false, err
	}
	if !hasText {
		return objects.Count > 0, nil
	}
	imageArea := 0.0
	for index := range objects.Count {
		area, err := p.getImageArea(index)
		if err != nil {
			return false, err
		}
		imageArea += area
	}
	size, err := p.instance.GetPageSize(&requests.GetPageSize{Page: p.page})
	if err != nil {
		return false, err
	}
	return 2*imageArea > size.Width*size.Height, nil
}

// getImageArea is 0 for an object that is neither an image nor a form XObject, in which stamping tools wrap a scan.
func (p pdfPage) getImageArea(index int) (float64, error) {
	object, err := p.instance.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: p.page, Index: index})
	if err != nil {
		return 0, err
	}
	kind, err := p.instance.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object.PageObject})
	if err != nil || kind.Type != enums.FPDF_PAGEOBJ_IMAGE && kind.Type != enums.FPDF_PAGEOBJ_FORM {
		return 0, err
	}
	bounds, err := p.instance.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object.PageObject})
	if err != nil {
		return 0, err
	}
	return float64((bounds.Right - bounds.Left) * (bounds.Top - bounds.Bottom)), nil
}

// readAnnotations returns form values and comments, which are not in the page's own text.
func (p pdfPage) readAnnotations(maxBytes int) (string, error) {
	annotations, err := p.instance.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: p.page})
	if err != nil {
		return "", err
	}
	output := limitedBuilder{maxBytes: maxBytes}
	for index := 0; index < annotations.Count && !output.isOverLimit(); index++ {
		opened, err := p.instance.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: p.page, Index: index})
		if err != nil {
			continue // Editors leave null entries in place of deleted annotations.
		}
		line, err := p.describeAnnotation(opened.Annotation)
		_, _ = p.instance.FPDFPage_CloseAnnot(&requests.FPDFPage_CloseAnnot{Annotation: opened.Annotation})
		if err != nil {
			return "", err
		}
		output.write(line)
	}
	return output.builder.String(), nil
}

func (p pdfPage) describeAnnotation(annotation references.FPDF_ANNOTATION) (string, error) {
	kind, err := p.instance.FPDFAnnot_GetSubtype(&requests.FPDFAnnot_GetSubtype{Annotation: annotation})
	if err != nil || kind.Subtype == enums.FPDF_ANNOT_SUBTYPE_LINK || kind.Subtype == enums.FPDF_ANNOT_SUBTYPE_POPUP {
		return "", err
	}
	getValue := func(key string) string {
		result, err := p.instance.FPDFAnnot_GetStringValue(
			&requests.FPDFAnnot_GetStringValue{Annotation: annotation, Key: key})
		if err != nil {
			return "" // The annotation does not have this key.
		}
		return strings.TrimSpace(text.StripControlCharacters(strings.ReplaceAll(result.Value, "\r", " ")))
	}
	if value := getValue("V"); value != "" {
		return "[form field " + getValue("T") + ": " + value + "]\n", nil
	}
	if comment := getValue("Contents"); comment != "" {
		return "[comment: " + comment + "]\n", nil
	}
	return "", nil
}
