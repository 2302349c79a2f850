package table

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

var namesItsLine = regexp.MustCompile(`^t:[1-9]\d*: .+$`)

// readChecked holds a reader to what is true of any table.
func readChecked(t *testing.T, read reader, text string) []*Row {
	rows, err := read("t", strings.NewReader(text), Needs{})
	if err != nil && !namesItsLine.MatchString(err.Error()) {
		t.Fatalf("the error is not one line with a place: %q", err)
	}
	whole := func(string, io.Reader, Needs) ([]*Row, error) { return rows, err }
	if atOnce, byBytes := summary(t, whole, text), summary(t, read, text); atOnce != byBytes {
		t.Fatalf("read at once it is %q, and byte by byte %q", atOnce, byBytes)
	}
	for i, row := range rows {
		if row.Path() == "" && row.Check() == nil || i > 0 && row.line <= rows[i-1].line {
			t.Fatalf("the row at %s has no path, or is out of order", row.Place())
		}
		for _, label := range row.Labels() {
			if cell, found := row.Get(label.Name); !found || cell.Text != label.Text {
				t.Fatalf("the label %+v is the cell %+v", label, cell)
			}
		}
	}
	return rows
}

func FuzzCSV(f *testing.F) {
	for _, seed := range []string{
		"path,start,caption\na.mp4,1.5,\"two, \"\"big\"\"\ncats\"\nb é.mp4,12,\n", "\uFEFFsep=^\r\nname^File Name\r\nx^a.mp4\r\n",
		",video;start\r0;a;1,5\r", "caption\tpath\n\"5\" disk\ta\n\"x\ny\"\tb\n", "\xff\xfep\x00a\x00t\x00h\x00\n\x00a\x00", "url|name\nhttp://u:p@h/a?sig=1|\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { readChecked(t, CSV, text) })
}

func FuzzCellsSurviveACSVWriter(f *testing.F) {
	for separator := range separators {
		f.Add("a, b.mp4", "a 5\" disk;\nand | more", uint8(separator))
	}
	f.Fuzz(func(t *testing.T, path, caption string, choice uint8) {
		separator := rune(separators[int(choice)%len(separators)])
		both := path + " " + caption
		if strings.TrimSpace(path) == "" || !utf8.ValidString(both) || strings.ContainsAny(both, "\x00\r") || separator == '\t' && holdsRows(both) {
			return
		}
		var text bytes.Buffer
		writer := csv.NewWriter(&text)
		writer.Comma = separator
		if err := writer.WriteAll([][]string{{"caption", "path"}, {caption, path}, {"", "last"}}); err != nil {
			t.Fatal(err)
		}
		rows := readChecked(t, CSV, text.String())
		if len(rows) != 2 || rows[0].Path() != strings.TrimSpace(path) || rows[0].Labels()[0].Text != strings.TrimSpace(caption) {
			t.Fatalf("%q is read as %q", text.String(), summary(t, CSV, text.String()))
		}
	})
}

func FuzzJSONLines(f *testing.F) {
	for _, seed := range []string{
		`{"path": "a.mp4", "tags": ["x", {"y": "},:\""}], "n": 1e3, "name": null}`, "{\"Video\":\"\\u00e9\\/\"}\r\n\n{\"u\":\"http://a:b@c/\",\"url\":\" b \"}", `{}`, `[1]`, `{"path":"\u0000"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rows := readChecked(t, JSONLines, text)
		var members map[string]json.RawMessage
		if len(rows) != 1 || json.Unmarshal([]byte(text), &members) != nil {
			return
		} else if len(members) != len(rows[0].header.columns) {
			t.Fatalf("the columns are %q", rows[0].header.columns)
		}
		for key, value := range members {
			var want string
			if compact := (&bytes.Buffer{}); json.Unmarshal(value, &want) != nil && json.Compact(compact, value) == nil {
				want = compact.String()
			}
			if cell, _ := rows[0].Get(key); strings.TrimSpace(cell.Text) != strings.TrimSpace(want) {
				t.Fatalf("%s is %q, and encoding/json reads %q", key, cell.Text, want)
			}
		}
	})
}

func FuzzLists(f *testing.F) {
	f.Add("\uFEFF# clips\r\n a.mp4 \r#b.mp4\n\n\"c, \"\"d\"\".mp4\"")
	f.Fuzz(func(t *testing.T, text string) {
		var read [2]string
		for i, from := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			_, err := List("t", from, func(path string) {
				if path == "" || strings.ContainsAny(path, "\r\n\x00") || !utf8.ValidString(path) {
					t.Fatalf("it lists %q", path)
				}
				read[i] += path + "\n"
			})
			if err != nil && !namesItsLine.MatchString(err.Error()) {
				t.Fatal(err)
			}
			read[i] += strconv.FormatBool(err == nil)
		}
		if read[0] != read[1] {
			t.Fatalf("read at once it is %q, and byte by byte %q", read[0], read[1])
		}
	})
}
