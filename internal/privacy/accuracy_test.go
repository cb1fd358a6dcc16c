package privacy

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

var datasetTypes = map[string]string{
	"EMAIL_ADDRESS": Email, "PHONE_NUMBER": Phone, "CREDIT_CARD": CreditCard, "IBAN_CODE": IBAN,
	"US_SSN": SSN, "IP_ADDRESS": IPAddress, "STREET_ADDRESS": StreetAddress, "PERSON": Person,
}

type score struct{ findingCount, truePositiveCount, labelCount, recalledCount, characterCount, coveredCount int }

// add counts a finding as a true positive, and a label as recalled, when the two overlap.
func (s *score) add(findings, labels []Finding) (falsePositives, falseNegatives []Finding) {
	countOverlap := func(f Finding, others []Finding) (n int) {
		for _, o := range others {
			n += max(0, min(f.End, o.End)-max(f.Start, o.Start))
		}
		return n
	}
	for _, f := range findings {
		if countOverlap(f, labels) == 0 {
			falsePositives = append(falsePositives, f)
		}
	}
	for _, l := range labels {
		covered := countOverlap(l, findings)
		s.characterCount += l.End - l.Start
		s.coveredCount += covered
		if covered == 0 {
			falseNegatives = append(falseNegatives, l)
		}
	}
	s.findingCount, s.truePositiveCount = s.findingCount+len(findings),
		s.truePositiveCount+len(findings)-len(falsePositives)
	s.labelCount, s.recalledCount = s.labelCount+len(labels), s.recalledCount+len(labels)-len(falseNegatives)
	return falsePositives, falseNegatives
}

// TestAccuracy prints precision and recall on presidio-research's synthetic
// sentences, as JSON Lines of {"text", "spans": [{"type", "start", "end"}]}.
func TestAccuracy(t *testing.T) {
	path := os.Getenv("CONCLAVE_PII_DATASET")
	if path == "" {
		t.Skip("set CONCLAVE_PII_DATASET to a labelled JSON Lines file")
	}
	data, err := os.ReadFile(path)
	require.NoError(t, err)

	const withPlaces = "address and place"
	scores := map[string]*score{withPlaces: {}}
	for _, kind := range datasetTypes {
		scores[kind] = &score{}
	}
	for line := range bytes.Lines(data) {
		var row struct {
			Text  string
			Spans []Finding
		}
		require.NoError(t, json.Unmarshal(line, &row))
		findings, labels := map[string][]Finding{}, map[string][]Finding{}
		for _, f := range Detect(row.Text) {
			findings[f.Type] = append(findings[f.Type], f)
		}
		for _, l := range row.Spans {
			labels[datasetTypes[l.Type]] = append(labels[datasetTypes[l.Type]], l)
		}
		places := slices.DeleteFunc(row.Spans, func(l Finding) bool {
			return l.Type != "GPE" && l.Type != "STREET_ADDRESS"
		})
		scores[withPlaces].add(findings[StreetAddress], places)
		for _, kind := range datasetTypes {
			if falsePositives, falseNegatives := scores[kind].add(findings[kind],
				labels[kind]); len(falsePositives)+len(falseNegatives) > 0 {
				t.Logf("%s: false positives %v, false negatives %v in %q", kind, falsePositives,
					falseNegatives, row.Text)
			}
		}
	}

	ratio := func(a, b int) float64 { return float64(a) / float64(max(b, 1)) }
	// Presidio's published precision and recall, raised for phones.
	minScores := map[string][2]float64{
		CreditCard: {1, 0.77}, Phone: {0.85, 0.75}, Email: {1, 1}, IBAN: {1, 1}, SSN: {1, 1}, IPAddress: {1, 0.93},
		withPlaces: {0.35, 0.21},
		Person:     {0.57, 0.77},
	}
	for _, kind := range slices.Sorted(maps.Keys(scores)) {
		s := scores[kind]
		precision, recall := ratio(s.truePositiveCount, s.findingCount), ratio(s.recalledCount, s.labelCount)
		t.Logf("%-18s labels %3d  precision %.2f  recall %.2f  characters covered %.2f", kind, s.labelCount, precision,
			recall, ratio(s.coveredCount, s.characterCount))
		if s.labelCount > 0 && (precision < minScores[kind][0] || recall < minScores[kind][1]) {
			t.Errorf("%s: precision or recall is below the minimum %v", kind, minScores[kind])
		}
	}
}

// TestFalsePositiveRate logs the findings in a directory of code or technical
// prose, and fails if too many files have a name that would make a run wait.
func TestFalsePositiveRate(t *testing.T) {
	root := os.Getenv("CONCLAVE_PII_CORPUS")
	if root == "" {
		t.Skip("set CONCLAVE_PII_CORPUS to a directory of code or technical prose")
	}
	findingCounts, fileCounts := map[string]int{}, map[string]int{}
	fileCount, byteCount := 0, 0
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(os.DirFS(root), path)
		if err != nil || slices.Contains(data, 0) {
			return err
		}
		text := string(data)
		fileCount, byteCount = fileCount+1, byteCount+len(text)
		spans := findAll(text)
		kinds := map[string]bool{}
		for _, s := range spans {
			findingCounts[s.kind]++
			kinds[s.kind] = true
			t.Logf("%s %.80q after %q in %s", s.kind, text[s.start:s.end], text[max(0, s.start-30):s.start], path)
		}
		for kind := range kinds {
			fileCounts[kind]++
		}
		if kinds[Person] && !kinds[Email] && !kinds[Phone] && !kinds[StreetAddress] {
			fileCounts[onlyPerson]++
		}
		return nil
	}))
	t.Logf("%d files, %d bytes; findings %v; files %v", fileCount, byteCount, findingCounts, fileCounts)
	require.LessOrEqual(t, fileCounts[onlyPerson], fileCount/200)
}

// onlyPerson counts the files with a linked name and no contact details.
const onlyPerson = "person without contact details"
