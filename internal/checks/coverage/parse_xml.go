package coverage

import (
	"encoding/xml"
	"errors"
	"io"
	"path"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// NewXMLDecoder returns a decoder for the XML that test tools write. It ignores a DOCTYPE, and loads no entity.
func NewXMLDecoder(input io.Reader) *xml.Decoder {
	decoder := xml.NewDecoder(newDecodingReader(input))
	decoder.CharsetReader = func(charset string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(charset), "utf") {
			return input, nil // newDecodingReader has converted it.
		}
		return charmap.Windows1252.NewDecoder().Reader(input), nil
	}
	return decoder
}

func getAttribute(element xml.StartElement, name string) string {
	for _, attribute := range element.Attr {
		if attribute.Name.Local == name {
			return attribute.Value
		}
	}
	return ""
}

// parseXML reads Cobertura or JaCoCo, according to the root element.
func (r *Report) parseXML(reader io.Reader) error {
	decoder := NewXMLDecoder(reader)
	var packageName string
	var file File
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && r.Format != "" {
			return nil
		}
		if err != nil {
			return err
		}
		element, isStart := token.(xml.StartElement)
		if !isStart {
			continue
		}
		switch name := element.Name.Local; {
		case r.Format == "" && name == "coverage":
			r.Format = Cobertura
		case r.Format == "" && name == "report":
			r.Format = JaCoCo
		case r.Format == "" || r.Format == Cobertura && name == "project": // Clover's root is also named coverage.
			return errUnknownFormat
		case r.Format == Cobertura && name == "source":
			var root string
			err = decoder.DecodeElement(&root, &element)
			r.SourceRoots = append(r.SourceRoots, strings.TrimSpace(root))
		case r.Format == Cobertura && name == "class":
			file = r.Profile.getOrCreateFile(getAttribute(element, "filename"))
		case r.Format == Cobertura && name == "line" && file != nil:
			err = file.addLine(getAttribute(element, "number"), getAttribute(element, "hits"))
		case r.Format == JaCoCo && name == "package":
			packageName = getAttribute(element, "name")
		case r.Format == JaCoCo && name == "sourcefile":
			file = r.Profile.getOrCreateFile(path.Join(packageName, getAttribute(element, "name")))
		case r.Format == JaCoCo && name == "line" && file != nil:
			// ci counts the line's covered instructions.
			err = file.addLine(getAttribute(element, "nr"), getAttribute(element, "ci"))
		}
		if err != nil {
			return err
		}
	}
}
