package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/run"
)

// Timeouts for the first byte of implicit standard input. They depend on the writing process.
const (
	// noTimeout is for a command in the same shell pipeline, however slow it is.
	noTimeout time.Duration = 0
	// callerTimeout is for a program that started this process, and may have left the stream open by default.
	callerTimeout = 2 * time.Second
	// unknownWriterTimeout is for a pipe whose writer may be either.
	unknownWriterTimeout = 15 * time.Second
)

const (
	// idleTimeout is for a caller that has written some input and has not closed the stream.
	idleTimeout = 30 * time.Second
	// waitNoticeDelay is how long a wait for standard input lasts before it is announced.
	waitNoticeDelay = 3 * time.Second
)

var (
	errStdinNoData    = errors.New("standard input is open and has no data")
	errStdinNotClosed = errors.New(
		"idle timeout on an open stream; close it after writing, or use --file - to wait without a timeout",
	)
)

// attachStdin attaches standard input. Unless isRequested, it does so only for a pipe, a socket or a file.
func (a *app) attachStdin(material *run.Material, isRequested bool) error {
	timeout := noTimeout
	if !isRequested {
		var isPiped bool
		if timeout, isPiped = a.inspectStdin(material); !isPiped {
			return nil
		}
	}
	chunks := streamChunks(io.LimitReader(a.stdin, attachments.MaxDocumentBytes+1))
	data, err := a.collectChunks(chunks, timeout)
	switch {
	case errors.Is(err, errStdinNoData):
		a.idleStdin = chunks
		notice := fmt.Sprintf("Standard input had no data after %s, so none is attached. "+
			"Use --file - to wait for it, or close it to start at once.", timeout)
		a.printNotice("%s", notice)
		if timeout == unknownWriterTimeout {
			material.LoadWarnings = append(material.LoadWarnings, notice)
		}
		return nil
	case errors.Is(err, exitInterrupted):
		return err
	case err != nil:
		return run.Invalid("read standard input: %v", err)
	case len(data) > attachments.MaxDocumentBytes:
		return run.Invalid("standard input is too large: the limit is 1 MiB")
	}
	attachment, err := attachments.Extract(run.StdinName, data)
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(attachment.Text) != "":
		material.Attachments = append(material.Attachments, attachment)
	case isRequested:
		return run.Invalid("cannot attach -: standard input is empty")
	case isTerminal(a.stderr):
		// Programs close standard input by default, but an empty pipe in a terminal session is unexpected.
		a.printNotice("Standard input is empty, so none is attached.")
	}
	return nil
}

// inspectStdin reports whether standard input may hold an attachment, and how long to wait for its first byte.
func (a *app) inspectStdin(material *run.Material) (timeout time.Duration, isPiped bool) {
	file, isFile := a.stdin.(*os.File)
	if !isFile {
		return callerTimeout, a.stdin != nil
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		return 0, false
	case info.Mode()&fs.ModeSocket != 0:
		return getSocketTimeout(), true
	case info.Mode()&fs.ModeNamedPipe != 0:
		return getPipeTimeout(info), true
	case !info.Mode().IsRegular():
		return 0, false
	}
	// In `while read line; do conclave ...; done < list`, the rest of the file belongs to the loop.
	offset, err := file.Seek(0, io.SeekCurrent)
	if err == nil && offset > 0 && offset < info.Size() {
		material.LoadWarnings = append(material.LoadWarnings,
			"Standard input is a file that another command is reading, so it was not attached. Use --file - to attach it.")
	}
	return noTimeout, offset == 0
}

// getSocketTimeout supports shells, such as ksh, that connect a pipeline with sockets.
func getSocketTimeout() time.Duration {
	if isPipelineMember() {
		return noTimeout
	}
	return callerTimeout
}

type chunk struct {
	data []byte
	err  error
}

// streamChunks reads in a goroutine, because a read of standard input has no portable timeout.
// The channel is closed at the end of input.
func streamChunks(input io.Reader) <-chan chunk {
	chunks := make(chan chunk, 1)
	go func() {
		defer close(chunks)
		buffer := make([]byte, 64<<10)
		for {
			count, err := input.Read(buffer)
			if count > 0 {
				chunks <- chunk{data: bytes.Clone(buffer[:count])}
			}
			if err != nil {
				if !errors.Is(err, io.EOF) {
					chunks <- chunk{err: err}
				}
				return
			}
		}
	}()
	return chunks
}

// collectChunks reads to the end of input. With a timeout, it returns errStdinSilent or errStdinNotClosed.
func (a *app) collectChunks(chunks <-chan chunk, timeout time.Duration) (data []byte, err error) {
	var deadline <-chan time.Time
	if timeout != noTimeout {
		deadline = time.After(timeout)
	}
	notice := time.After(waitNoticeDelay)
	for {
		select {
		case next, isOpen := <-chunks:
			if !isOpen || next.err != nil {
				return data, next.err
			}
			data = append(data, next.data...)
			if timeout != noTimeout {
				deadline = time.After(idleTimeout)
			}
		case <-notice:
			a.printNotice("Waiting for standard input to end.")
		case <-deadline:
			if len(data) == 0 {
				return nil, errStdinNoData
			}
			return nil, errStdinNotClosed
		case <-a.interrupted:
			return nil, exitInterrupted
		}
	}
}

// checkLateStdin returns an error if standard input received data after the run started without it.
func (a *app) checkLateStdin() error {
	select {
	case late := <-a.idleStdin:
		if len(late.data) > 0 {
			return errors.New("standard input arrived after the run had started, so the run did not read it; " +
				"repeat the command with --file - to wait for it")
		}
	default:
	}
	return nil
}
