package web

import (
	"encoding/base64"
	"io"
	"mime/multipart"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/run"
)

// retainedFile carries an upload through a redisplayed form, because a browser cannot prefill a file input.
type retainedFile struct{ Name, Encoded string }

// readUpload adds the text of a file to f.uploads, or records why the file is rejected.
func (f *form) readUpload(part *multipart.Part) {
	name := part.FileName()
	if name == "" {
		return // An empty file input sends one nameless part.
	}
	attachment, err := extractUpload(name, part)
	if err != nil {
		f.recordError(err)
		return
	}
	uploads := append(f.uploads, attachment)
	if err := (run.Material{Attachments: uploads}).CheckSize(); err != nil {
		f.recordError(run.Invalid("attach %s: %v", name, err))
		return
	}
	f.uploads = uploads
}

func extractUpload(name string, content io.Reader) (run.Attachment, error) {
	data, err := io.ReadAll(io.LimitReader(content, attachments.MaxDocumentBytes+1))
	if err != nil {
		return run.Attachment{}, run.Invalid("attach %s: %v", name, err)
	}
	if len(data) > attachments.MaxDocumentBytes {
		return run.Attachment{}, run.Invalid("attach %s: the file is too large: the limit is 1 MiB of text, "+
			"from a document of at most %d MiB", name, attachments.MaxDocumentBytes>>20)
	}
	return attachments.Extract(name, data)
}

// mergeAttachments returns the retained files and the uploads. An upload replaces a retained
// file of the same name, with a warning if their contents differ.
func (f *form) mergeAttachments() (attachments []run.Attachment, warnings []string) {
	for _, encoded := range f.Values["kept"] {
		retained, err := decodeRetainedFile(encoded)
		if err != nil {
			f.recordError(run.Invalid("an attached file is corrupt; attach it again"))
			continue
		}
		hasSameName := func(upload run.Attachment) bool { return upload.Name == retained.Name }
		if slices.Contains(f.uploads, retained) || !slices.ContainsFunc(f.uploads, hasSameName) {
			attachments = append(attachments, retained)
		} else {
			warnings = append(warnings, "The new upload of "+retained.Name+" replaced the earlier file of that name.")
		}
	}
	for _, upload := range f.uploads {
		if !slices.Contains(attachments, upload) {
			attachments = append(attachments, upload)
		}
	}
	return attachments, warnings
}

// encodeRetainedFile uses base64, because a browser normalizes the line endings of a form field.
func encodeRetainedFile(attachment run.Attachment) retainedFile {
	fields := []string{attachment.Name, attachment.Text, attachment.Warning}
	for i, field := range fields {
		fields[i] = base64.RawURLEncoding.EncodeToString([]byte(field))
	}
	return retainedFile{attachment.Name, strings.Join(fields, ".")}
}

func decodeRetainedFile(encoded string) (attachment run.Attachment, err error) {
	for _, field := range []*string{&attachment.Name, &attachment.Text, &attachment.Warning} {
		var head string
		head, encoded, _ = strings.Cut(encoded, ".")
		decoded, err := base64.RawURLEncoding.DecodeString(head)
		if err != nil {
			return attachment, err
		}
		*field = string(decoded)
	}
	return attachment, nil
}
