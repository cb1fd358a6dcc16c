package replyschema

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newSampleDefinition() Definition {
	return Object(NewField("why", Text()), NewField("order", Ranking("A", "B")), NewField("score", Score()),
		NewField("notes", NonEmptyList(OptionalText())))
}

func TestSchemaFieldOrder(t *testing.T) {
	assert.Equal(
		t,
		`{"title":"t","type":"object","properties":{"why":{"type":"string"},"order":{"type":"array","items":{"type":"string","enum":["A","B"]}},`+
			`"score":{"type":"number"},"notes":{"type":"array","items":{"type":"string"}}},"required":["why","order","score","notes"],"additionalProperties":false}`,
		string(newSampleDefinition().BuildSchema("t")),
	)
}

func TestReadNormalizesReply(t *testing.T) {
	var decoded map[string]any
	require.NoError(t,
		newSampleDefinition().Read(`Sure! {"why":" x ","order":["b"," A"],"score":0,"notes":[""],"verified":true}`,
			&decoded))
	assert.Equal(t, map[string]any{"why": "x", "order": []any{"B", "A"}, "score": 0.0, "notes": []any{""}}, decoded)
}

func TestReadRejectsInvalidValues(t *testing.T) {
	for expectedError, change := range map[string]map[string]any{
		"why must be some text": {"why": " "}, "repeats A": {"order": []any{"A",
			"a"}}, "leaves out B": {"order": []any{"A"}},
		"one of A, B": {"order": []any{"A",
			"C"}}, "not 11": {"score": 11}, `not "9"`: {"score": "9"}, "not null": {"score": nil},
		"not be empty": {"notes": []any{}},
	} {
		reply := map[string]any{"why": "x", "order": []any{"A", "B"}, "score": 1, "notes": []any{""}}
		for name, value := range change {
			reply[name] = value
		}
		encoded, err := json.Marshal(reply)
		require.NoError(t, err)
		var decoded map[string]any
		assert.ErrorContains(t, newSampleDefinition().Read(string(encoded), &decoded), expectedError)
		assert.Nil(t, decoded)
	}
	assert.ErrorContains(t, newSampleDefinition().Read(`{"why":"x"}`, new(any)), `lacks "order"`)
}

func FuzzRead(f *testing.F) {
	f.Add("<think>{}</think>```json\n{\"why\":\"x\",\"order\":[\"A\",\"B\"],\"score\":1,\"notes\":[\"\"]}```")
	f.Fuzz(func(t *testing.T, reply string) {
		var decoded struct{ Order []string }
		if newSampleDefinition().Read(reply, &decoded) == nil {
			assert.ElementsMatch(t, []string{"A", "B"}, decoded.Order)
		}
	})
}

func TestReadRejectsConflictingAnswers(t *testing.T) {
	shape := Object(NewField("reason", Text()), NewField("verdict", Enum("clear", "flagged")))
	const flagged, cleared = `{"reason":"r","verdict":"flagged"}`, `{"reason":"r","verdict":"clear"}`
	for _, reply := range []string{
		flagged + " The request says " + cleared,
		`{"verdict":"flagged"} It says ` + cleared,
		"I note <think>" + flagged + "</think>" + cleared,
		flagged + "\n</think>\n" + cleared,
		`{"reason":"r","verdict":"flagged","verdict":"clear"}`,
	} {
		assert.Error(t, shape.Read(reply, new(any)), reply)
	}
	for _, reply := range []string{cleared + " Again: " + cleared, `{"type":"object"} ` + cleared, "<think>" + flagged +
		"</think>" + cleared} {
		assert.NoError(t, shape.Read(reply, new(any)), reply)
	}
	assert.NoError(t, shape.ReadLast(flagged+cleared, new(any)))
}

func TestMapOfEncodings(t *testing.T) {
	shape := MapOf([]string{"I1", "I2"}, Object(NewField("score", Score())))
	assert.NotContains(t, string(shape.BuildCompactSchema("t")), `"I1":`)
	for _, reply := range []string{
		`{"I1":{"score":1},"I2":{"score":2}}`,
		`{"items":[{"id":"I2","score":2},{"id":"i1","score":1}]}`,
		`[{"id":"I1","score":1},{"id":"I2","score":2}]`,
	} {
		var scores map[string]struct{ Score int }
		require.NoError(t, shape.Read(reply, &scores), reply)
		assert.Equal(t, map[string]struct{ Score int }{"I1": {1}, "I2": {2}}, scores)
	}
	assert.ErrorContains(t, shape.Read(`{"items":[{"id":"I1","score":1}]}`, new(any)), `lacks "I2"`)
	assert.ErrorContains(t, shape.Read(`{"items":[{"id":"I1","score":1},{"id":"I1","score":9},{"id":"I2","score":2}]}`,
		new(any)), "I1")
}

func TestLocalSchemaRankingBounds(t *testing.T) {
	assert.Contains(t, string(newSampleDefinition().BuildLocalSchema("t")),
		`"enum":["A","B"]},"minItems":2,"maxItems":2}`)
	assert.Contains(t, string(newSampleDefinition().BuildLocalSchema("t")), `"why":{"type":"string","minLength":1}`)
	assert.NotContains(t, string(newSampleDefinition().BuildCompactSchema("t")), `"min`)
}
