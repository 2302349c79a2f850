package table

import (
	"net/url"
	"strings"
	"unicode/utf8"
)

// escapedStart begins a CSV cell that is a data URL. That is how a cell holds what a CSV file otherwise cannot.
const escapedStart = "data:,"

// Escape returns the cell that CSV reads as exactly that text. Most texts are their own.
func Escape(text string) string {
	if utf8.ValidString(text) && strings.TrimSpace(text) == text && !strings.ContainsAny(text, "\r\x00") && !strings.HasPrefix(text, escapedStart) {
		return text
	}
	return escapedStart + strings.ReplaceAll(url.PathEscape(text), "%2F", "/")
}

func unescape(cell string) string {
	if escaped, is := strings.CutPrefix(cell, escapedStart); is {
		if text, err := url.PathUnescape(escaped); err == nil && !strings.Contains(text, cellSeparator) {
			return text
		}
	}
	return cell
}
