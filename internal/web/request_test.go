package web

import (
	"archive/zip"
	"bytes"
	"errors"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func TestParseRequestReadsModelsEffortAndDiff(t *testing.T) {
	f := &form{Values: url.Values{
		"strategy": {"governance"}, "question": {"Draft it."}, "model": {" a, openai/b ,,c"}, "effort": {"high"},
		"diffBase": {"main"}, "approveAnswer": {"on"},
	}}

	request, ok := f.parseRequest(nil).(*run.Govern)

	require.True(t, ok)
	assert.Equal(t, []string{"a", "openai/b", "c"}, request.GetModels())
	assert.Equal(t, run.EffortHigh, request.Effort)
	assert.Equal(t, "main", request.DiffBase)
	assert.True(t, request.ApproveAnswer)
}

func TestMergeAttachments(t *testing.T) {
	retained := run.Attachment{Name: "plan.pdf", Text: "a\r\nb", Warning: "page 2 has no text"}
	edited, other := run.Attachment{Name: retained.Name, Text: "c"}, run.Attachment{Name: "other.md", Text: "c"}
	for name, test := range map[string]struct {
		uploads, expected []run.Attachment
		warningCount      int
	}{
		"no upload":   {nil, []run.Attachment{retained}, 0},
		"same file":   {[]run.Attachment{retained}, []run.Attachment{retained}, 0},
		"edited file": {[]run.Attachment{edited}, []run.Attachment{edited}, 1},
		"other file":  {[]run.Attachment{other}, []run.Attachment{retained, other}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := &form{Values: url.Values{"kept": {encodeRetainedFile(retained).Encoded}}, uploads: test.uploads}

			attachments, warnings := f.mergeAttachments()

			assert.Equal(t, test.expected, attachments)
			assert.Len(t, warnings, test.warningCount)
		})
	}
}

func TestSubmitOnceRepeatsOnlyRefusedDecisions(t *testing.T) {
	deduplicator := decisionDeduplicator{submissions: map[string]func() error{}}
	decision := run.Decision{ReviewID: "review-1", Decision: run.Approve}
	submitCount := 0
	submit := func(result error) error {
		return deduplicator.submitOnce("run", decision, func() error {
			submitCount++
			return result
		})
	}

	require.Error(t, submit(errors.New("refused")))
	require.NoError(t, submit(nil))
	require.NoError(t, submit(errors.New("already approved")))
	assert.Equal(t, 2, submitCount)

	decision.Comment = "Another decision."
	assert.Error(t, submit(errors.New("already approved")))
}

func TestReadFormExtractsDocument(t *testing.T) {
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	upload, err := parts.CreateFormFile("files", "plan.docx")
	require.NoError(t, err)
	archive := zip.NewWriter(upload)
	require.NoError(t, archive.AddFS(fstest.MapFS{"word/document.xml": {Data: []byte(
		`<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">` +
			`<w:body><w:p><w:r><w:t>Ship in March.</w:t></w:r></w:p></w:body></w:document>`,
	)}}))
	require.NoError(t, errors.Join(archive.Close(), parts.Close()))
	request := httptest.NewRequest(http.MethodPost, "/new", &body)
	request.Header.Set("Content-Type", parts.FormDataContentType())

	f, err := readForm(httptest.NewRecorder(), request)

	require.NoError(t, errors.Join(err, f.firstError))
	require.Len(t, f.uploads, 1)
	assert.Contains(t, f.uploads[0].Text, "Ship in March.")
}
