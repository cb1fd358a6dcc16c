package mcpinput

import (
	"bufio"
	"io"
	"log"
	"strings"

	"github.com/tidwall/gjson"
)

// ReportMissingIDs returns a reader of the same bytes as input, which logs each request that has no id.
// JSON-RPC takes such a request for a notification, which is neither run nor answered.
func ReportMissingIDs(input io.Reader, logger *log.Logger) io.Reader {
	return &requestReader{input: bufio.NewReader(input), logger: logger}
}

type requestReader struct {
	input  *bufio.Reader
	logger *log.Logger
	// unread is the rest of the current line, and err is what followed that line.
	unread []byte
	err    error
}

func (r *requestReader) Read(buffer []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		r.unread, r.err = r.input.ReadBytes('\n')
		r.checkID(r.unread)
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	count := copy(buffer, r.unread)
	r.unread = r.unread[count:]
	return count, nil
}

func (r *requestReader) checkID(line []byte) {
	if gjson.GetBytes(line, "id").Type != gjson.Null {
		return
	}
	if method := gjson.GetBytes(line, "method").Str; method != "" && !strings.HasPrefix(method, "notifications/") {
		r.logger.Printf(`conclave: the request %.60q was not run, because it needs an "id"; add one, such as "id":1`,
			method)
	}
}
