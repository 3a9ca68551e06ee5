package mcpserve

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"agentchat/internal/base/rawjson"
)

// LogTo appends every message to w, in the form of the client's wire log. It is called before serving.
func (s *Server) LogTo(w io.Writer) { s.wire = w }

type wireEntry struct {
	Time      time.Time       `json:"time"`
	Direction string          `json:"direction"`
	Message   json.RawMessage `json:"message"`
}

// log takes whole lines, as stdio or an event stream has them.
func (s *Server) log(direction string, lines []byte) {
	if s.wire == nil {
		return
	}
	if json.Valid(lines) { // a body may be laid out over several
		lines = rawjson.Compact(string(lines))
	}
	for line := range bytes.Lines(lines) {
		message := bytes.TrimPrefix(line, []byte("data:"))
		if json.Valid(message) {
			entry := rawjson.Encode(wireEntry{time.Now(), direction, message})
			_, _ = s.wire.Write(append(entry, '\n'))
		}
	}
}

// A loggedWriter logs what is sent through it, one message to a write.
type loggedWriter struct {
	io.Writer
	server *Server
}

func (w loggedWriter) Write(p []byte) (int, error) {
	w.server.log("send", p)
	return w.Writer.Write(p)
}

type loggedResponse struct {
	http.ResponseWriter
	server *Server
}

func (w loggedResponse) Write(p []byte) (int, error) {
	return loggedWriter{w.ResponseWriter, w.server}.Write(p)
}
func (w loggedResponse) Flush()                      { _ = http.NewResponseController(w.ResponseWriter).Flush() }
func (w loggedResponse) Unwrap() http.ResponseWriter { return w.ResponseWriter }
