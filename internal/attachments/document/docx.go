package document

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/text"
)

// Limits on all the XML parts of a DOCX file together, after decompression.
const (
	maxXMLBytes    = 64 << 20
	maxXMLTagCount = 3_000_000
)

// ErrNotDOCX reports a ZIP archive that is not a Word document.
var ErrNotDOCX = errors.New("a ZIP archive, but not a DOCX document")

// element is an XML element. Namespaces are ignored, so that transitional and strict OOXML read the same.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Children   []*element `xml:",any"`
	Text       string     `xml:",chardata"`
}

// findChild follows names down from e. It returns nil if one is missing, and accepts a nil receiver.
func (e *element) findChild(names ...string) *element {
	if len(names) == 0 {
		return e
	}
	for _, child := range e.getChildren() {
		if child.XMLName.Local == names[0] {
			return child.findChild(names[1:]...)
		}
	}
	return nil
}

func (e *element) getChildren() []*element {
	if e == nil {
		return nil
	}
	return e.Children
}

func (e *element) getAttribute(name string) string {
	if e != nil {
		for _, attribute := range e.Attributes {
			if attribute.Name.Local == name {
				return attribute.Value
			}
		}
	}
	return ""
}

// getValue returns the val attribute of a descendant.
func (e *element) getValue(names ...string) string { return e.findChild(names...).getAttribute("val") }

// getInteger is getValue as a number, or 0.
func (e *element) getInteger(names ...string) int {
	value, _ := strconv.Atoi(e.getValue(names...))
	return value
}

// isEnabled reads an on/off property, which is on if it has no value.
func (e *element) isEnabled(name string) bool {
	value := e.getValue(name)
	return e.findChild(name) != nil && value != "0" && value != "false" && value != "off"
}

// docxArchive reads the parts of a DOCX file within the XML limits.
type docxArchive struct {
	files               map[string]*zip.File
	byteCount, tagCount int
}

// relationship links a part to another part, or to a URL.
type relationship struct{ id, kind, target string }

func (a *docxArchive) readPart(name string) (*element, error) {
	file := a.files[strings.ToLower(name)]
	if file == nil {
		return nil, fmt.Errorf("part %s is missing", name)
	}
	reader, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	data, err := io.ReadAll(io.LimitReader(reader, int64(maxXMLBytes-a.byteCount)+1))
	if err != nil {
		return nil, err
	}
	a.byteCount, a.tagCount = a.byteCount+len(data), a.tagCount+bytes.Count(data, []byte("<"))
	if a.byteCount > maxXMLBytes || a.tagCount > maxXMLTagCount {
		return nil, ErrTextTooLarge
	}
	source, err := text.DecodeExactly(data)
	if err != nil {
		return nil, fmt.Errorf("part %s: %w", name, err)
	}
	decoder := xml.NewDecoder(strings.NewReader(source))
	// OOXML allows only UTF-8 and UTF-16, and source is already decoded.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	root := &element{}
	return root, decoder.Decode(root)
}

// readRelationships lists the relationships of a part, or those of the archive if name is empty.
func (a *docxArchive) readRelationships(name string) (relationships []relationship, err error) {
	directory, base := path.Split(name)
	listName := directory + "_rels/" + base + ".rels"
	if a.files[strings.ToLower(listName)] == nil {
		return nil, nil
	}
	root, err := a.readPart(listName)
	for _, entry := range root.getChildren() {
		target := entry.getAttribute("Target")
		if absolute, isAbsolute := strings.CutPrefix(target, "/"); isAbsolute {
			target = absolute
		} else if entry.getAttribute("TargetMode") != "External" {
			target = path.Join(directory, target)
		}
		kind := path.Base(entry.getAttribute("Type"))
		relationships = append(relationships, relationship{entry.getAttribute("Id"), kind, target})
	}
	return relationships, err
}

// ExtractDOCX returns the body, headers, footers, notes and comments of a Word document, with tracked changes marked.
func ExtractDOCX(data []byte, maxBytes int) (Content, error) {
	renderer := &docxRenderer{limitedBuilder: limitedBuilder{maxBytes: maxBytes}}
	err := renderArchive(data, renderer)
	switch {
	case errors.Is(err, ErrNotDOCX):
		return Content{}, err
	case errors.Is(err, ErrTextTooLarge) || renderer.isOverLimit():
		return Content{}, ErrTextTooLarge
	case err != nil:
		return Content{}, fmt.Errorf("invalid or truncated DOCX (%s)", text.TruncateLine(err.Error(), 120))
	case !renderer.hasText:
		return Content{}, ErrNoText
	}
	content := Content{Text: strings.TrimRight(renderer.builder.String(), "\n") + "\n"}
	if renderer.imageCount > 0 {
		content.Omissions = append(content.Omissions, text.Pluralize(renderer.imageCount, "image"))
	}
	if renderer.objectCount > 0 {
		objects := text.Pluralize(renderer.objectCount, "embedded object")
		content.Omissions = append(content.Omissions, objects+" (charts, diagrams or other documents)")
	}
	return content, nil
}

func renderArchive(data []byte, renderer *docxRenderer) error {
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	archive := &docxArchive{files: map[string]*zip.File{}}
	for _, file := range reader.File {
		archive.files[strings.ToLower(file.Name)] = file
	}
	mainName, err := findMainPart(archive)
	if err != nil {
		return err
	}
	relationships, err := archive.readRelationships(mainName)
	if err != nil {
		return err
	}
	if renderer.numbering, err = readNumbering(archive, relationships); err != nil {
		return err
	}
	if err := renderer.renderPart(archive, mainName, ""); err != nil {
		return err
	}
	for _, kind := range []string{"header", "footer", "footnotes", "endnotes", "comments"} {
		for _, related := range relationships {
			if related.kind != kind {
				continue
			}
			if err := renderer.renderPart(archive, related.target, kind); err != nil {
				return err
			}
		}
	}
	return nil
}

func findMainPart(archive *docxArchive) (string, error) {
	relationships, err := archive.readRelationships("")
	if err != nil {
		return "", err
	}
	name := "word/document.xml"
	for _, related := range relationships {
		if related.kind == "officeDocument" {
			name = related.target
		}
	}
	if archive.files[strings.ToLower(name)] == nil || !strings.HasPrefix(strings.ToLower(name), "word/") {
		return "", ErrNotDOCX
	}
	return name, nil
}
