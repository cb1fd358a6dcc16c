package coverage

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/conclave/conclave/internal/text"
)

// Format is the format of a report.
type Format string

// The formats that Parse detects.
const (
	LCOV      Format = "lcov"
	Cobertura Format = "Cobertura"
	JaCoCo    Format = "JaCoCo"
	GoProfile Format = "Go profile"
	Istanbul  Format = "Istanbul"
)

const maxLineBytes = 16 << 20

var errUnknownFormat = errors.New("expected lcov, Cobertura XML, JaCoCo XML, a Go profile or Istanbul JSON")

// Report is a parsed coverage report. The paths in Profile are as the report has them.
type Report struct {
	Format  Format
	Profile Profile
	// SourceRoots lists the directories to which a Cobertura report's paths are relative.
	SourceRoots []string
}

// ReadFile parses the report at path.
func ReadFile(path string) (Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return Report{}, err
	}
	defer file.Close()
	return Parse(file)
}

// Parse reads a report, and detects its format from its content. A truncated report is an error.
func Parse(input io.Reader) (report Report, err error) {
	reader := newDecodingReader(input)
	prefix, err := reader.Peek(reader.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return report, err
	}
	report.Profile = Profile{}
	switch prefix = bytes.TrimSpace(prefix); {
	case len(prefix) == 0:
		err = errors.New("the report is empty")
	case prefix[0] == '<':
		err = report.parseXML(reader)
	case prefix[0] == '{':
		report.Format, err = Istanbul, report.Profile.parseIstanbul(reader)
	case bytes.HasPrefix(prefix, []byte("mode:")):
		report.Format, err = GoProfile, scanLines(reader, report.Profile.parseGoLine)
	default:
		report.Format, err = LCOV, report.Profile.parseLCOV(reader)
	}
	return report, err
}

// newDecodingReader removes a byte order mark, and converts UTF-16 that has one, as PowerShell writes it.
func newDecodingReader(input io.Reader) *bufio.Reader {
	return bufio.NewReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
}

// scanLines calls parseLine with each non-blank line, and adds the line number to its error.
func scanLines(reader io.Reader, parseLine func(line string) error) error {
	scanner := bufio.NewScanner(reader)
	scanner.Buffer(nil, maxLineBytes)
	for number := 1; scanner.Scan(); number++ {
		if line := strings.TrimSpace(scanner.Text()); line != "" {
			if err := parseLine(line); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
	return scanner.Err()
}

func (p Profile) parseLCOV(reader io.Reader) error {
	var file File
	hasRecord := false
	err := scanLines(reader, func(line string) error {
		key, value, _ := strings.Cut(line, ":")
		switch key {
		case "TN":
			hasRecord = true
		case "SF", "KF":
			file, hasRecord = p.getOrCreateFile(strings.TrimSpace(value)), true
		case "end_of_record":
			file = nil
		case "DA":
			// The fields are the line, the hit count and an optional checksum.
			lineField, rest, _ := strings.Cut(value, ",")
			hitsField, _, _ := strings.Cut(rest, ",")
			if file == nil {
				return errors.New("DA entry outside an SF record")
			}
			return file.addLine(lineField, hitsField)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case !hasRecord:
		return errUnknownFormat
	case file != nil:
		return errors.New("the report is truncated: its last record has no end_of_record")
	}
	return nil
}

// addLine records a line from its number and hit count. Some tools write a large count with an exponent.
func (f File) addLine(lineField, hitsField string) error {
	line, lineErr := strconv.Atoi(strings.TrimSpace(lineField))
	hits, hitsErr := strconv.ParseFloat(strings.TrimSpace(hitsField), 64)
	if lineErr != nil || hitsErr != nil {
		return fmt.Errorf("expected a line number and a hit count, got %.40q and %.40q", lineField, hitsField)
	}
	// coverage.py writes line 0 for an empty module.
	if line > 0 {
		f.addBlock(NewLineBlock(line), hits > 0)
	}
	return nil
}

var goBlockPattern = text.NewLazyRegexp(`^(\d{1,9})\.(\d{1,9}),(\d{1,9})\.(\d{1,9}) (\d{1,9}) (\d+)$`)

// parseGoLine accepts repeated mode lines and blocks, which concatenated profiles and -coverpkg produce.
func (p Profile) parseGoLine(line string) error {
	if strings.HasPrefix(line, "mode:") {
		return nil
	}
	path, position, _ := strings.CutLast(line, ":")
	match := goBlockPattern().FindStringSubmatch(position)
	if match == nil {
		return fmt.Errorf("expected FILE:LINE.COLUMN,LINE.COLUMN STATEMENTS COUNT, got %.80q", line)
	}
	getNumber := func(group int) int {
		number, _ := strconv.Atoi(match[group]) // The pattern allows at most 9 digits.
		return number
	}
	block := Block{Line: getNumber(1), ID: getNumber(2), EndLine: getNumber(3), StatementCount: getNumber(5)}
	// The end is exclusive, so a block that ends in column 1 has nothing on that line.
	if getNumber(4) == 1 && block.EndLine > block.Line {
		block.EndLine--
	}
	p.getOrCreateFile(path).addBlock(block, match[6] != "0")
	return nil
}

// parseIstanbul reads coverage-final.json. As in Istanbul's line coverage, a statement belongs to its first line.
func (p Profile) parseIstanbul(reader io.Reader) error {
	var files map[string]struct {
		StatementMap map[int]struct{ Start struct{ Line int } }
		Hits         map[int]float64 `json:"s"`
	}
	if err := json.NewDecoder(reader).Decode(&files); err != nil {
		return fmt.Errorf("%w: %w", errUnknownFormat, err)
	}
	for path, entry := range files {
		if entry.StatementMap == nil {
			return errUnknownFormat
		}
		file := p.getOrCreateFile(path)
		for id, statement := range entry.StatementMap {
			block := NewLineBlock(statement.Start.Line)
			block.ID = id
			file.addBlock(block, entry.Hits[id] > 0)
		}
	}
	return nil
}
