package llm

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

// eventClient is the HTTP client for the OpenAI and Anthropic SDKs.
type eventClient struct {
	call *call
	// modifyRequest, if set, changes the request in ways that the SDK cannot.
	modifyRequest func(*http.Request) error
}

func (e eventClient) Do(req *http.Request) (*http.Response, error) {
	if e.modifyRequest != nil {
		if err := e.modifyRequest(req); err != nil {
			return nil, err
		}
	}
	resp, err := transport{e.call.provider.Headers}.Do(req)
	if err != nil {
		return nil, err
	}
	e.call.hasStarted = true
	e.call.constraints.pacer.deferUntilReset(resp.Header)
	resp.Body = &eventStream{Closer: resp.Body, call: e.call, header: resp.Header, lines: bufio.NewReader(resp.Body)}
	return resp, nil
}

// eventStream forwards server-sent events without keep-alive comments. It converts an error sent under HTTP 200
// into a read error, because the SDKs drop some of them.
type eventStream struct {
	io.Closer
	call          *call
	header        http.Header
	lines         *bufio.Reader
	pending       []byte
	nonEventBytes []byte // lines that are not part of any event
}

func (s *eventStream) Read(b []byte) (int, error) {
	for len(s.pending) == 0 {
		line, err := s.lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if len(line) == 0 {
			if line, err = s.convertBodyToEvent(); err != nil {
				return 0, err
			}
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		switch field, value, _ := bytes.Cut(line, []byte(":")); string(field) {
		case "data":
			if _, failed := findErrorObject(value); failed {
				return 0, &responseError{status: http.StatusOK, header: s.header, body: value}
			}
			s.call.resetIdleTimer()
			// go-openai treats any chunk with this prefix as an error, even if the value is null.
			line = bytes.Replace(line, []byte(`{"error":`), []byte(`{ "error":`), 1)
			fallthrough
		case "event":
			s.pending = append(line, '\n')
		case "", "id", "retry":
			s.pending = []byte("\n")
		default:
			s.nonEventBytes = append(s.nonEventBytes, line...)
		}
	}
	n := copy(b, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}

// convertBodyToEvent converts a plain JSON body, either an error or a non-streaming reply, into one event.
func (s *eventStream) convertBodyToEvent() ([]byte, error) {
	body, p := s.nonEventBytes, s.call.provider
	s.nonEventBytes = nil
	switch {
	case json.Valid(body):
		return append([]byte("data:"), body...), nil
	case bytes.HasPrefix(body, []byte("<")):
		return nil, p.newError(Refused, "the server returned HTML instead of an API response. Check %s",
			p.getSettingName("BASE_URL", "baseUrl"))
	}
	return nil, io.EOF
}
