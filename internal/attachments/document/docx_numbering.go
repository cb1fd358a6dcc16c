package document

import (
	"cmp"
	"strconv"
	"strings"
)

// listLevelCount is the number of levels in a Word list.
const listLevelCount = 9

// numbering computes the list and heading numbers that a DOCX file does not store, and that its text refers to.
type numbering struct {
	styles map[string]*element
	lists  map[string]*list
}

type listLevel struct {
	format, template string
	start            int
}

type list struct {
	levels [listLevelCount]listLevel
	// counters is shared by the lists of one abstract definition. A level that has not started has no entry.
	counters map[int]int
	// restarts holds the levels that restart at this list's first paragraph.
	restarts []int
}

func readNumbering(archive *docxArchive, relationships []relationship) (*numbering, error) {
	n := &numbering{styles: map[string]*element{}, lists: map[string]*list{}}
	for _, related := range relationships {
		if related.kind != "styles" && related.kind != "numbering" {
			continue
		}
		root, err := archive.readPart(related.target)
		if err != nil {
			return nil, err
		}
		n.addDefinitions(root)
	}
	return n, nil
}

func (n *numbering) addDefinitions(root *element) {
	abstractLists := map[string]list{}
	for _, definition := range root.Children {
		switch definition.XMLName.Local {
		case "style":
			n.styles[definition.getAttribute("styleId")] = definition
		case "abstractNum":
			abstract := list{counters: map[int]int{}}
			abstract.applyLevels(definition)
			abstractLists[definition.getAttribute("abstractNumId")] = abstract
		case "num":
			if concrete, isDefined := abstractLists[definition.getValue("abstractNumId")]; isDefined {
				concrete.applyLevels(definition)
				n.lists[definition.getAttribute("numId")] = &concrete
			}
		}
	}
}

// applyLevels reads the lvl and lvlOverride children of definition.
func (l *list) applyLevels(definition *element) {
	for _, child := range definition.Children {
		index, err := strconv.Atoi(child.getAttribute("ilvl"))
		if err != nil || index < 0 || index >= listLevelCount {
			continue
		}
		if level := cmp.Or(child.findChild("lvl"), child); level.XMLName.Local == "lvl" {
			l.levels[index] = listLevel{level.getValue("numFmt"), level.getValue("lvlText"), level.getInteger("start")}
		}
		if child.findChild("startOverride") != nil {
			l.levels[index].start, l.restarts = child.getInteger("startOverride"), append(l.restarts, index)
		}
	}
}

// getProperty looks in a paragraph's properties, then in its style and that style's ancestors.
func (n *numbering) getProperty(properties *element, names ...string) string {
	const maxStyleDepth = 20
	value, style := properties.getValue(names...), n.styles[properties.getValue("pStyle")]
	for depth := 0; value == "" && style != nil && depth < maxStyleDepth; depth++ {
		value, style = style.findChild("pPr").getValue(names...), n.styles[style.getValue("basedOn")]
	}
	return value
}

// advance counts a paragraph, and returns its heading marker and list number.
func (n *numbering) advance(properties *element) (prefix string) {
	outlineLevel, err := strconv.Atoi(n.getProperty(properties, "outlineLvl"))
	if err == nil && outlineLevel >= 0 && outlineLevel < listLevelCount {
		prefix = strings.Repeat("#", outlineLevel+1) + " "
	}
	current := n.lists[n.getProperty(properties, "numPr", "numId")]
	index, _ := strconv.Atoi(n.getProperty(properties, "numPr", "ilvl")) // The default is level 0.
	if current == nil || index < 0 || index >= listLevelCount {
		return prefix
	}
	label := current.advance(index)
	if label == "" {
		return prefix
	}
	return cmp.Or(prefix, strings.Repeat("  ", index)) + label + " "
}

func (l *list) advance(index int) (label string) {
	for _, restarted := range l.restarts {
		delete(l.counters, restarted)
	}
	l.restarts = nil
	var replacements []string
	for i, level := range l.levels {
		count, hasStarted := l.counters[i]
		switch {
		case i > index:
			delete(l.counters, i)
			continue
		case !hasStarted:
			count = level.start
		case i == index:
			count++
		}
		l.counters[i] = count
		replacements = append(replacements, "%"+strconv.Itoa(i+1), formatNumber(count, level.format))
	}
	if l.levels[index].format == "bullet" {
		return "-"
	}
	const maxTemplateBytes = 255
	template := l.levels[index].template
	template = strings.ToValidUTF8(template[:min(len(template), maxTemplateBytes)], "")
	return strings.NewReplacer(replacements...).Replace(template)
}

func formatNumber(number int, format string) string {
	const maxRomanNumber = 3999
	formatted := strconv.Itoa(number)
	switch {
	case format == "none":
		return ""
	case number < 1 || number > maxRomanNumber:
	case strings.HasSuffix(format, "Letter"):
		formatted = strings.Repeat(string(rune('a'+(number-1)%26)), (number-1)/26+1)
	case strings.HasSuffix(format, "Roman"):
		formatted = formatRoman(number)
	}
	if strings.HasPrefix(format, "upper") {
		return strings.ToUpper(formatted)
	}
	return formatted
}

func formatRoman(number int) (roman string) {
	symbols := strings.Fields("m cm d cd c xc l xl x ix v iv i")
	for i, value := range []int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1} {
		roman, number = roman+strings.Repeat(symbols[i], number/value), number%value
	}
	return roman
}
