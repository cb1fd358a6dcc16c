package document

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// maxTableColumns is Word's own limit.
const maxTableColumns = 63

// docxRenderer writes WordprocessingML as plain text, with Markdown's notation where one exists.
type docxRenderer struct {
	limitedBuilder
	numbering *numbering
	// links maps the current part's relationship ids to URLs.
	links map[string]string
	// inlineDepth is positive inside a table cell or a note, which each stay on one line.
	inlineDepth             int
	hasText                 bool
	imageCount, objectCount int
}

func (r *docxRenderer) renderPart(archive *docxArchive, name, kind string) error {
	root, err := archive.readPart(name)
	if err != nil {
		return err
	}
	relationships, err := archive.readRelationships(name)
	r.links = map[string]string{}
	for _, related := range relationships {
		r.links[related.id] = related.target
	}
	if kind == "header" || kind == "footer" {
		if containsText(root) {
			r.write("\n[Page ", kind, "]\n")
			r.renderChildren(root)
		}
		return err
	}
	r.renderChildren(root)
	return err
}

func containsText(e *element) bool {
	name := e.XMLName.Local
	return (name == "t" || name == "delText") && strings.TrimSpace(e.Text) != "" ||
		slices.ContainsFunc(e.Children, containsText)
}

func (r *docxRenderer) renderChildren(parent *element) {
	for _, child := range parent.getChildren() {
		r.render(child)
	}
}

func (r *docxRenderer) renderBetween(prefix string, e *element, suffix string) {
	r.write(prefix)
	r.renderChildren(e)
	r.write(suffix)
}

// render descends into every element that it does not know, so that no text is lost.
func (r *docxRenderer) render(e *element) {
	switch name := e.XMLName.Local; name {
	case "t", "delText":
		r.hasText = r.hasText || strings.TrimSpace(e.Text) != ""
		r.writeText(e.Text)
	case "p":
		r.renderParagraph(e)
	case "r":
		r.renderRun(e)
	case "tr":
		r.renderRow(e)
	case "tc":
		r.renderInline(e)
		r.write(strings.Repeat("| ", min(max(e.getInteger("tcPr", "gridSpan"), 1), maxTableColumns)))
	case "tab", "ptab":
		r.write("\t")
	case "br", "cr":
		r.writeLineBreak()
	case "noBreakHyphen":
		r.write("-")
	case "sym":
		r.write("[symbol ", e.getAttribute("font"), " ", e.getAttribute("char"), "]")
	case "checkBox":
		r.write("[checked: ",
			strconv.FormatBool(e.isEnabled("checked") || e.findChild("checked") == nil && e.isEnabled("default")), "]")
	case "ins", "moveTo":
		r.renderBetween("[inserted: ", e, "]")
	case "del", "moveFrom":
		r.renderBetween("[deleted: ", e, "]")
	case "hyperlink":
		r.renderChildren(e)
		if target := r.links[e.getAttribute("id")]; target != "" {
			r.write(" <", target, ">")
		}
	case "footnoteReference", "endnoteReference", "commentReference":
		r.write("[^", strings.TrimSuffix(name, "Reference"), e.getAttribute("id"), "]")
	case "footnote", "endnote", "comment":
		r.renderNote(e)
	case "AlternateContent":
		// The alternatives repeat the same content.
		r.renderChildren(cmp.Or(e.findChild("Choice"), e.findChild("Fallback")))
	case "txbxContent", "rt":
		r.write(" [")
		r.renderInline(e)
		r.write("] ")
	case "docPr":
		if description := e.getAttribute("descr"); description != "" {
			r.writeText("[alt text: " + description + "]")
		}
	case "blip", "imagedata":
		r.imageCount++
		r.write("[image, not included]")
	case "chart", "relIds", "OLEObject", "altChunk", "subDoc":
		r.objectCount++
		r.write("[embedded object, not included]")
	default:
		// Property elements have children named tab, ins and del that are not content.
		if !strings.HasSuffix(name, "Pr") {
			r.renderMathOrChildren(e)
		}
	}
}

// renderMathOrChildren writes the operators that an equation has only as structure.
func (r *docxRenderer) renderMathOrChildren(e *element) {
	switch e.XMLName.Local {
	case "num":
		r.renderBetween("(", e, ")")
	case "den":
		r.renderBetween("/(", e, ")")
	case "sup":
		r.renderBetween("^(", e, ")")
	case "sub", "lim":
		r.renderBetween("_(", e, ")")
	case "rad":
		r.renderBetween("root(", e, ")")
	case "deg":
		r.renderBetween("", e, ";")
	case "nary":
		r.renderBetween(cmp.Or(e.getValue("naryPr", "chr"), "∫"), e, "")
	case "d":
		r.renderBetween(cmp.Or(e.getValue("dPr", "begChr"), "("), e, cmp.Or(e.getValue("dPr", "endChr"), ")"))
	case "mr", "eqArr":
		for _, item := range e.Children {
			r.renderBetween("", item, "; ")
		}
	default:
		r.renderChildren(e)
	}
}

func (r *docxRenderer) writeText(content string) {
	if r.inlineDepth > 0 {
		content = strings.NewReplacer("|", `\|`, "\n", " ").Replace(content)
	}
	r.write(content)
}

func (r *docxRenderer) writeLineBreak() {
	if r.inlineDepth > 0 {
		r.write(" ")
	} else {
		r.write("\n")
	}
}

func (r *docxRenderer) renderInline(e *element) {
	r.inlineDepth++
	r.renderChildren(e)
	r.inlineDepth--
}

func (r *docxRenderer) renderParagraph(paragraph *element) {
	r.write(r.numbering.advance(paragraph.findChild("pPr")))
	r.renderChildren(paragraph)
	r.writeLineBreak()
}

// renderRun marks the formatting that changes meaning: without it, 10^6 would read as 106.
func (r *docxRenderer) renderRun(run *element) {
	properties := run.findChild("rPr")
	switch alignment := properties.getValue("vertAlign"); {
	case properties == nil || !containsOwnText(run):
		r.renderChildren(run)
	case properties.isEnabled("vanish"):
		r.renderBetween("[hidden: ", run, "]")
	case properties.isEnabled("strike") || properties.isEnabled("dstrike"):
		r.renderBetween("~~", run, "~~")
	case alignment == "superscript":
		r.renderBetween("^(", run, ")")
	case alignment == "subscript":
		r.renderBetween("_(", run, ")")
	default:
		r.renderChildren(run)
	}
}

func containsOwnText(run *element) bool {
	return cmp.Or(run.findChild("t"), run.findChild("delText")) != nil
}

func (r *docxRenderer) renderRow(row *element) {
	properties := row.findChild("trPr")
	if properties.findChild("ins") != nil {
		r.write("[inserted row] ")
	}
	if properties.findChild("del") != nil {
		r.write("[deleted row] ")
	}
	r.write(strings.Repeat("| ", 1+min(max(properties.getInteger("gridBefore"), 0), maxTableColumns)))
	r.renderChildren(row)
	r.writeLineBreak()
}

func (r *docxRenderer) renderNote(note *element) {
	// A note with another type is a separator line.
	if kind := note.getAttribute("type"); kind != "" && kind != "normal" {
		return
	}
	r.write("\n[^", note.XMLName.Local, note.getAttribute("id"), "]: ")
	if author := note.getAttribute("author"); author != "" {
		r.write("(", author, ") ")
	}
	r.renderInline(note)
}
