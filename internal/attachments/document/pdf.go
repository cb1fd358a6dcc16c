package document

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/conclave/conclave/internal/text"
)

const (
	pdfTimeout = 2 * time.Minute
	// pdfMemoryPages is 512 MiB in WebAssembly pages. It bounds decompression.
	pdfMemoryPages = 8192
	maxPDFPages    = 5000
)

// getCompilationCache lets a process compile PDFium once, on its first PDF.
var getCompilationCache = sync.OnceValue(wazero.NewCompilationCache)

// ExtractPDF returns the text of each page, with its form values and comments.
// PDFium runs as WebAssembly, with bounded memory and time and no file system.
func ExtractPDF(data []byte, maxBytes int) (Content, error) {
	ctx, cancel := context.WithTimeout(context.Background(), pdfTimeout)
	defer cancel()
	ctx = experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0))
	pool, err := webassembly.Init(webassembly.Config{
		Context: ctx, MaxTotal: 1, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
		RuntimeConfig: wazero.NewRuntimeConfig().
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithMemoryLimitPages(pdfMemoryPages).WithCloseOnContextDone(true).
			WithCompilationCache(getCompilationCache()),
	})
	if err != nil {
		return Content{}, fmt.Errorf("start the PDF reader: %w", err)
	}
	defer pool.Close()
	instance, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return Content{}, fmt.Errorf("start the PDF reader: %w", err)
	}
	content, err := readPDF(instance, data, maxBytes)
	switch {
	case err == nil, errors.Is(err, ErrNoText), errors.Is(err, ErrTextTooLarge):
		return content, err
	case ctx.Err() != nil:
		return Content{}, fmt.Errorf("PDF text extraction timed out after %s", pdfTimeout)
	case errors.Is(err, pdfiumerrors.ErrPassword), errors.Is(err, pdfiumerrors.ErrSecurity):
		return Content{}, errors.New("the PDF is encrypted; save a copy without the password")
	}
	// A WebAssembly trap, as when memory runs out, has a stack trace after its first line.
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return Content{}, fmt.Errorf("the PDF is invalid, truncated, or too large to decompress (%s)",
		text.TruncateLine(cause, 80))
}

func readPDF(instance pdfium.Pdfium, data []byte, maxBytes int) (Content, error) {
	opened, err := instance.OpenDocument(&requests.OpenDocument{File: &data})
	if err != nil {
		return Content{}, err
	}
	pages, err := instance.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return Content{}, err
	}
	if pages.PageCount > maxPDFPages {
		return Content{}, fmt.Errorf("%d pages; the limit is %d", pages.PageCount, maxPDFPages)
	}
	output := limitedBuilder{maxBytes: maxBytes}
	var unreadablePages []string
	hasText := false
	for index := range pages.PageCount {
		page := pdfPage{instance,
			requests.Page{ByIndex: &requests.PageByIndex{Document: opened.Document, Index: index}}}
		pageText, isUnreadable, err := page.extract(maxBytes)
		if err != nil {
			return Content{}, fmt.Errorf("page %d: %w", index+1, err)
		}
		number := strconv.Itoa(index + 1)
		output.write("[Page ", number, "]\n")
		if isUnreadable {
			unreadablePages = append(unreadablePages, number)
			output.write("[The main content of this page has no extractable text, and is not included.]\n")
		}
		output.write(pageText, "\n\n")
		if output.isOverLimit() {
			return Content{}, ErrTextTooLarge
		}
		hasText = hasText || pageText != ""
	}
	if !hasText {
		return Content{}, fmt.Errorf("%w, as in a scanned PDF; add a text layer with an OCR tool such as ocrmypdf",
			ErrNoText)
	}
	content := Content{Text: output.builder.String()}
	if len(unreadablePages) > 0 {
		content.Omissions = append(content.Omissions, fmt.Sprintf("%s without a text layer (page %s)",
			text.Pluralize(len(unreadablePages), "page"), text.TruncateLine(strings.Join(unreadablePages, ", "), 200)))
	}
	embedded, err := instance.FPDFDoc_GetAttachmentCount(
		&requests.FPDFDoc_GetAttachmentCount{Document: opened.Document})
	if err == nil && embedded.AttachmentCount > 0 {
		content.Omissions = append(content.Omissions, text.Pluralize(embedded.AttachmentCount, "embedded file"))
	}
	return content, err
}
