package web

import (
	"cmp"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const (
	// maxFieldBytes bounds the text fields together. It fits the largest input when that is percent-encoded.
	maxFieldBytes = 4 * run.MaxInputBytes
	// maxRetainedBytes bounds the encoded attachments that a redisplayed form sends back.
	maxRetainedBytes = 4 * run.MaxInputBytes
	maxFormParts     = 2000
)

var errInputTooLarge = run.Invalid("the input is too large: the limit is 1 MiB")

// form holds the fields and uploads of a request, and the first validation error.
type form struct {
	url.Values
	uploads    []run.Attachment
	firstError error
}

// readForm always returns a form with the fields that it could read, so that a page can redisplay them.
func readForm(w http.ResponseWriter, r *http.Request) (*form, error) {
	f := &form{Values: url.Values{}}
	parts, err := r.MultipartReader()
	if err == nil {
		err = f.readParts(parts)
	} else {
		r.Body = http.MaxBytesReader(w, r.Body, maxFieldBytes)
		err = r.ParseForm()
		f.Values = r.PostForm
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return f, errInputTooLarge
	}
	if err != nil {
		return f, run.Invalid("read form: %v", err)
	}
	return f, nil
}

// readParts streams a multipart body, and writes nothing to disk. It skips a part that
// is too large and continues, because the fields after that part must not be lost.
func (f *form) readParts(parts *multipart.Reader) error {
	remainingBytes := maxFieldBytes + maxRetainedBytes
	for range maxFormParts {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped io.EOF reports a truncated body.
			return nil
		}
		if err != nil {
			return err
		}
		if part.FormName() == "files" {
			f.readUpload(part)
			continue
		}
		value, err := io.ReadAll(io.LimitReader(part, int64(remainingBytes)+1))
		if err != nil {
			return err
		}
		if len(value) > remainingBytes {
			f.recordError(errInputTooLarge)
			continue
		}
		remainingBytes -= len(value)
		f.Add(part.FormName(), string(value))
	}
	return errors.New("too many fields and files: the limit is " + strconv.Itoa(maxFormParts))
}

func (f *form) recordError(err error) { f.firstError = cmp.Or(f.firstError, err) }

func (f *form) getLine(name string) string { return strings.TrimSpace(f.Get(name)) }

// getText returns a multi-line field with the browser's CRLF converted to LF.
func (f *form) getText(name string) string {
	content, err := text.DecodeStrict([]byte(f.Get(name)))
	if err != nil {
		f.recordError(run.Invalid("invalid %s: %v", name, err))
	}
	return content
}

// getLines returns the non-blank lines of a field.
func (f *form) getLines(name string) (lines []string) {
	for line := range strings.Lines(f.getText(name)) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// parseUSD returns nil for an empty field.
func (f *form) parseUSD(name string) *float64 {
	if f.getLine(name) == "" {
		return nil
	}
	amount, err := strconv.ParseFloat(strings.TrimPrefix(f.getLine(name), "$"), 64)
	if err != nil {
		f.recordError(run.Invalid("invalid maximum cost %q: expected an amount in US dollars, such as 0.50",
			f.getLine(name)))
	}
	return &amount
}
