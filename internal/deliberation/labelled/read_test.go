package labelled

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/conclave/conclave/run"
)

const (
	sampleJSON = `{"question":"Is 7 prime?","options":["yes","no"],"answer":"yes"}
{"question":"Capital of Peru?","options":["Quito","La Paz, Bolivia","Lima"],"answer":"Lima"}
`
	sampleCSV = "question,options,answer\nIs 7 prime?,yes|no,yes\n" +
		"Capital of Peru?,\"Quito|La Paz, Bolivia|Lima\",Lima\n"
)

func replaceAll(content string, pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(content)
}

func TestReadQuestions(t *testing.T) {
	expected := []run.LabelledQuestion{
		{Question: "Is 7 prime?", Options: []string{"yes", "no"}, Answer: "yes"},
		{Question: "Capital of Peru?", Options: []string{"Quito", "La Paz, Bolivia", "Lima"}, Answer: "Lima"},
	}
	utf16CSV, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sampleCSV)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"JSON Lines":                sampleJSON,
		"BOM, CRLF and blank lines": "\uFEFF" + replaceAll(sampleJSON, "\n", "\r\n\r\n"),
		"JSON array":                "[\n" + replaceAll(sampleJSON, "}\n{", "},\n{", `,"`, ",\n\"") + "]\n",
		"key and answer case":       replaceAll(sampleJSON, `"answer":"yes"`, `"Answer":" YES "`, "options", "Choices"),
		"letters":                   replaceAll(sampleJSON, `:"yes"`, `:"A"`, `:"Lima"`, `:"(c)"`),
		"indexes from 0":            replaceAll(sampleJSON, `:"yes"`, `:0`, `:"Lima"`, `:2`),
		"indexes from 1":            replaceAll(sampleJSON, `:"yes"`, `:1`, `:"Lima"`, `:3`),
		"options as an object": replaceAll(sampleJSON, `["yes","no"],"answer":"yes"`,
			`{"Y":"yes","N":"no"},"answer":"Y"`,
			`["Quito","La Paz, Bolivia","Lima"],"answer":"Lima"`,
			`{"A":"Quito","B":"La Paz, Bolivia","C":"Lima"},"answer":"C"`),
		"CSV":                   sampleCSV,
		"UTF-16":                utf16CSV,
		"title and empty rows":  "My questions,,\n,,\n" + sampleCSV + ",,\n",
		"repeated header":       sampleCSV + "question,options,answer\n",
		"semicolons in options": replaceAll(sampleCSV, "|", "; "),
		"semicolons between fields": "sep=;\nAnswer;Question;Options\nyes;Is 7 prime?;yes|no\n" +
			"Lima;Capital of Peru?;Quito|La Paz, Bolivia|Lima",
		"JSON in a cell": replaceAll(sampleCSV, "yes|no", `"[""yes"",""no""]"`,
			"Quito|La Paz, Bolivia|Lima", `[""Quito"",""La Paz, Bolivia"",""Lima""]`),
		"Python list in a cell": replaceAll(sampleCSV, "yes|no", `['yes' 'no']`,
			"Quito|La Paz, Bolivia|Lima", `['Quito', 'La Paz, Bolivia', 'Lima']`),
		"code fence": "```jsonl\n" + sampleJSON + "```\n",
		"reordered option columns": "question,option 3,option 1,option 2,answer\nIs 7 prime?,,yes,no,1\n" +
			"Capital of Peru?,Lima,Quito,\"La Paz, Bolivia\",3\n",
		"a column per option": "N\tQuestion\tA\tB\tC\tAnswer\n1\tIs 7 prime?\tyes\tno\t\tA\n" +
			"2\tCapital of Peru?\tQuito\tLa Paz, Bolivia\tLima\tC\n",
	} {
		t.Run(name, func(t *testing.T) {
			questions, err := ReadQuestions("set", strings.NewReader(content))
			require.NoError(t, err)
			assert.Equal(t, expected, questions)
		})
	}
}

func TestReadQuotationMarkInUnquotedField(t *testing.T) {
	const content = "question,options,answer\n\nIs a 5\" disk \"floppy\"?,\"yes, it is|no\",no\nNext?,p|q,q\n"
	questions, err := ReadQuestions("set", strings.NewReader(content))
	require.NoError(t, err)
	assert.Equal(t, []run.LabelledQuestion{
		{Question: `Is a 5" disk "floppy"?`, Options: []string{"yes, it is", "no"}, Answer: "no"},
		{Question: "Next?", Options: []string{"p", "q"}, Answer: "q"},
	}, questions)
	_, err = ReadQuestions("set", strings.NewReader(content+"Say \"x\",p|q,z\n"))
	assert.ErrorContains(t, err, `line 5: answer "z"`)
}

func TestReadRecordedAnswers(t *testing.T) {
	expected := []run.LabelledQuestion{{Options: []string{"1", "2"}, Answer: "2",
		Recorded: map[string]*string{"ollama/a:1b": new("1"), "b": nil}}}
	for name, content := range map[string]string{
		"JSON Lines":         `{"options":[1,2],"answer":2,"recorded":{"ollama/a:1b":1.0,"b":null}}`,
		"JSON in a cell":     "options,answer,recorded\n1|2,2,\"{\"\"ollama/a:1b\"\":\"\"1\"\",\"\"b\"\":null}\"",
		"a column per model": "options,answer,recorded.ollama/a:1b,recorded.b\n1|2,2,1,\n",
		"null as text":       "options,answer,recorded.ollama/a:1b,recorded.b\n1|2,2,1,N/A\n",
	} {
		t.Run(name, func(t *testing.T) {
			questions, err := ReadQuestions("set", strings.NewReader(content))
			require.NoError(t, err)
			assert.Equal(t, expected, questions)
		})
	}
}

func TestReadQuestionsErrors(t *testing.T) {
	for _, test := range []struct{ name, content, expected string }{
		{"empty file", "\n", "no questions"},
		{"no header", "a,b,c\n", "line 1: expected a JSON object, or a CSV header"},
		{"truncated JSON", sampleJSON + "\n" + `{"question":"x"` + "\n" + sampleJSON, "line 4: invalid JSON"},
		{"unclosed array", `[{"question":"x","options":[1,2],"answer":1}`, "line 1: invalid JSON"},
		{"not an object", sampleJSON + "7\n", "line 3: expected a JSON object"},
		{"unknown answer", sampleJSON + `{"question":"x","options":["p","q"],"answer":"B"}`,
			`line 3: answer "B" is not`},
		{"missing answer", sampleJSON + `{"question":"x","options":["p","q"]}`, "line 3: answer is missing"},
		{"missing question", `{"options":["p","q"],"answer":"p"}`, "line 1: question is empty"},
		{"duplicate option", `{"question":"x","options":["p","p"],"answer":"p"}`, `line 1: duplicate option "p"`},
		{"ambiguous index", `{"question":"x","options":["p","q"],"answer":1}`, "line 1: answer \"1\" is ambiguous"},
		{"unknown recorded answer", `{"options":["p","q"],"answer":"p","recorded":{"m":"z"}}`,
			`line 1: recorded answer "z" of model "m"`},
		{"line after a multi-line field", "title\n" + sampleCSV + "\"a\nb\",p|q,p\nc,p,p\n",
			`line 7: expected at least 2 options separated by "|", got "p"`},
		{"unquoted delimiter", sampleCSV + "a, b,p|q,p\n", "line 4: the row has 4 fields"},
		{"unclosed quote", sampleCSV + "\"a,p|q,p\nb,p|q,p\n", "line 4: invalid CSV"},
		{"gap among option columns", "question,A,B,C,answer\nx,p,,q,C\n", "line 2: option 2 is empty"},
		{"duplicate column", "question,options,answer,Answer\n", `line 1: duplicate column "Answer"`},
		{"legacy encoding", sampleCSV + "caf\xe9,p|q,p\n", "on line 4"},
		{"spreadsheet", "PK\x03\x04\x00", "save it as CSV"},
		{"too many rows", strings.Repeat(sampleJSON, 5001), "line 10001: the file has more than 10000"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := ReadQuestions("set", strings.NewReader(test.content))
			require.ErrorContains(t, err, test.expected)
			assert.True(t, run.IsInvalid(err))
		})
	}
}

func FuzzReadQuestions(f *testing.F) {
	f.Add(sampleJSON)
	f.Add(sampleCSV)
	f.Fuzz(func(t *testing.T, content string) {
		questions, err := ReadQuestions("set", strings.NewReader(content))
		assert.Equal(t, err == nil, len(questions) > 0)
		for _, question := range questions {
			assert.NoError(t, question.Validate())
		}
	})
}
