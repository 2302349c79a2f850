package report

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// TimeLayout is RFC 3339 with milliseconds. It has a fixed width, so that times in UTC sort as text.
const TimeLayout = "2006-01-02T15:04:05.000Z07:00"

// WithTimes returns a writer of whole lines, which starts each with the time. It returns the file
// itself if that is a terminal, or systemd's journal, which keeps times of its own.
func WithTimes(log *os.File) io.Writer {
	if term.IsTerminal(int(log.Fd())) || isJournal(log) {
		return log
	}
	return timedWriter{log}
}

// isJournal compares the file with the variable, which a process inherits even if its output has been redirected.
func isJournal(log *os.File) bool {
	var stat unix.Stat_t
	return unix.Fstat(int(log.Fd()), &stat) == nil && os.Getenv("JOURNAL_STREAM") == fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
}

type timedWriter struct{ to io.Writer }

func (w timedWriter) Write(text []byte) (int, error) {
	var timed []byte
	now := time.Now().UTC()
	for line := range bytes.Lines(text) {
		timed = append(append(now.AppendFormat(timed, TimeLayout), ' '), line...)
	}
	if _, err := w.to.Write(timed); err != nil {
		return 0, err
	}
	return len(text), nil
}
