package attachments

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/conclave/conclave/internal/attachments/document"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const (
	// MaxDocumentBytes bounds a PDF or DOCX file before extraction.
	MaxDocumentBytes = 32 << 20
	// maxEncodedBytes bounds a text file: UTF-16 with CRLF takes four bytes for one decoded byte.
	maxEncodedBytes = 4 * run.MaxInputBytes
	// headerBytes is how much of a file detectFormat needs.
	headerBytes = 8 << 10
)

// errUnsupported marks content that has no text to extract. In a directory or a glob, such a file is skipped.
var errUnsupported = errors.New("only text, PDF and DOCX files can be attached")

type format int

const (
	formatText format = iota
	formatPDF
	formatDOCX
)

// detectFormat identifies a file by its first bytes, so that piped documents need no name.
func detectFormat(name string, data []byte) (format, error) {
	header := data[:min(len(data), headerBytes)]
	lowerName := strings.ToLower(name)
	switch {
	// The PDF header may follow other bytes.
	case bytes.HasPrefix(header, []byte("%PDF-")),
		strings.HasSuffix(lowerName, ".pdf") && bytes.Contains(header, []byte("%PDF-")):
		return formatPDF, nil
	case bytes.HasPrefix(header, []byte("PK\x03\x04")):
		if name == run.StdinName || strings.HasSuffix(lowerName, ".docx") || bytes.Contains(header, []byte("word/")) {
			return formatDOCX, nil
		}
		return 0, fmt.Errorf("unsupported format: ZIP archive or non-DOCX office file; %w", errUnsupported)
	case bytes.HasPrefix(header, []byte("\xD0\xCF\x11\xE0")):
		return 0, fmt.Errorf("unsupported format: legacy or password-protected Office file; %w", errUnsupported)
	}
	// Only content that is not text is sniffed: "BM" starts both a bitmap and "BMW".
	if _, err := text.Decode(header); err == nil {
		return formatText, nil
	}
	if mediaType := http.DetectContentType(header); strings.HasPrefix(mediaType, "image/") {
		return 0, fmt.Errorf("unsupported format: image (%s); %w", mediaType, errUnsupported)
	}
	return 0, fmt.Errorf("%w; %w", text.ErrBinary, errUnsupported)
}

func checkFileSize(fileFormat format, size int64) error {
	switch {
	case fileFormat == formatText && size > maxEncodedBytes:
		return fmt.Errorf("file size is %d bytes; the limit is 1 MiB", size)
	case size > MaxDocumentBytes:
		return fmt.Errorf("file size is %d bytes; the limit for a PDF or DOCX file is %d MiB", size,
			MaxDocumentBytes>>20)
	}
	return nil
}

// Extract converts the content of a text, PDF or DOCX file to an attachment.
// Its error is a run.InputError that names the file.
func Extract(name string, data []byte) (run.Attachment, error) {
	attachment, err := extractAttachment(name, data)
	if err != nil {
		return run.Attachment{}, newAttachError(name, err)
	}
	return attachment, nil
}

func newAttachError(name string, err error) error { return run.Invalid("attach %s: %v", name, err) }

func extractAttachment(name string, data []byte) (run.Attachment, error) {
	fileFormat, err := detectFormat(name, data)
	if err != nil {
		return run.Attachment{}, err
	}
	if err := checkFileSize(fileFormat, int64(len(data))); err != nil {
		return run.Attachment{}, err
	}
	var content document.Content
	switch fileFormat {
	case formatPDF:
		content, err = document.ExtractPDF(data, run.MaxInputBytes)
	case formatDOCX:
		content, err = document.ExtractDOCX(data, run.MaxInputBytes)
	case formatText:
		content.Text, err = text.DecodeStrict(data)
	}
	switch {
	case errors.Is(err, document.ErrTextTooLarge):
		return run.Attachment{}, fmt.Errorf("%w of 1 MiB", err)
	case errors.Is(err, document.ErrNotDOCX), errors.Is(err, text.ErrBinary):
		return run.Attachment{}, fmt.Errorf("%w; %w", err, errUnsupported)
	case err != nil:
		return run.Attachment{}, err
	}
	attachment := run.Attachment{Name: name, Text: content.Text}
	if len(content.Omissions) > 0 {
		attachment.Warning = fmt.Sprintf("Not read in %s: %s.", name, strings.Join(content.Omissions, "; "))
	}
	return attachment, nil
}
