package events

import (
	"net/http"
	"time"
)

// ServeHTTP sends the events from the request on, until the reader leaves or the stream is closed.
func (s *Stream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	if r.Method == http.MethodHead {
		return
	}
	q := newQueue()
	if !s.add(q) {
		http.Error(w, "the events have too many readers, or the run has ended", http.StatusServiceUnavailable)
		return
	}
	defer s.remove(q)
	// Without chunks, the body ends with the connection, so the program's exit is a clean end.
	w.Header().Set("Transfer-Encoding", "identity")
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Time{})
	_ = control.Flush()
	_ = q.drain(func(chunk []byte) error {
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		return control.Flush()
	}, r.Context().Done())
}
