package table

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

type reader func(string, io.Reader, Needs) ([]*Row, error)

func summary(t *testing.T, read reader, text string) string {
	t.Helper()
	rows, err := read("t", iotest.OneByteReader(strings.NewReader(text)), Needs{})
	if err != nil {
		return err.Error()
	}
	var lines []string
	for _, row := range rows {
		if labels := row.LabelsJSON(); labels != nil && !json.Valid(labels) {
			t.Errorf("%s is not JSON", labels)
		}
		lines = append(lines, fmt.Sprintf("%s %s", row.Path(), row.LabelsJSON()))
	}
	return strings.Join(lines, "\n")
}

func TestAsSpreadsheetsSaveIt(t *testing.T) {
	const clean = "path,start,caption\na.mp4,1.5,\"two, \"\"big\"\"\ncats\"\nb é.mp4,12,\n"
	const want = `a.mp4 {"start":"1.5","caption":"two, \"big\"\ncats"}` + "\n" + `b é.mp4 {"start":"12","caption":""}`
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swap(", ", ", ", ",", "\t", "\n", "\r\n"))
	for name, text := range map[string]string{
		"clean":            clean,
		"BOM and CRLF":     "\uFEFF" + swap("\n", "\r\n"),
		"CR":               swap("\n", "\r"),
		"no last line end": strings.TrimSuffix(clean, "\n"),
		"semicolons":       swap(", ", ", ", ",", ";"),
		"tabs":             swap(", ", ", ", ",", "\t"),
		"Unicode text":     wide,
		"sep line":         "sep=^\r\n" + swap(", ", ", ", ",", "^"),
		"header":           swap("path,start,caption", ` "Path", START ,Caption `),
		"other path name":  swap("path", "File Name"),
		"path last":        "start,caption,video\n1.5,\"two, \"\"big\"\"\ncats\",a.mp4\n12,,b é.mp4",
		"blank rows":       "\n,,\n" + swap("\nb", "\n\n , ,\nb") + ",,\n\n",
		"trailing columns": swap("caption\n", "caption,,\n", "cats\"", "cats\",,", "12,", "12,,,"),
		"short row":        swap("12,", "12"),
		"spaces":           swap(",1.5,", " , 1.5, "),
		"row numbers":      swap("path", ",path", "a.mp4", "0,a.mp4", "b é", "1,b é"),
	} {
		if got := summary(t, CSV, text); got != want {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestCommasStayAndMayBeDecimalOnlyBetweenSemicolons(t *testing.T) {
	for text, want := range map[string]Cell{
		"path;x\na;3,17":         {"3,17", true, nil},
		"path;x\na;-1:02,5\nb;z": {"-1:02,5", true, nil},
		"path;x\na;1,2,3":        {"1,2,3", false, nil},
		"path;x\na;1, 5":         {"1, 5", false, nil},
		"path,x\na,\"1,5\"":      {"1,5", false, nil},
	} {
		rows, err := CSV("t", strings.NewReader(text), Needs{Columns: []string{"x"}})
		if err != nil {
			t.Fatal(err)
		}
		got, _ := rows[0].Get("x")
		if label := rows[0].Labels()[0]; got != want || label.Text != want.Text || string(label.JSON) != `"`+want.Text+`"` {
			t.Errorf("%q gives %v and %s", text, got, label)
		}
	}
}

func TestQuotesBetweenTabs(t *testing.T) {
	for written, want := range map[string]string{
		`a sign says "stop"`:  `a sign says "stop"`,
		`"stop" and "go"`:     `"stop" and "go"`,
		`a 5" disk`:           `a 5" disk`,
		`"says ""stop"""`:     `says "stop"`,
		`""`:                  "",
		"\"a\tb\"":            "a\tb",
		"\"a\n\"\"b\"\"\nc\"": "a\n\"b\"\nc",
	} {
		got := summary(t, CSV, "path\tx\t5\"\na\t"+written+"\t1\"\nb\t2")
		if want := fmt.Sprintf(`a {"x":%q,"5\"":"1\""}`+"\n"+`b {"x":"2","5\"":""}`, want); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestMistakesNameTheirLineAndCause(t *testing.T) {
	for _, c := range []struct {
		read       reader
		text, want string
	}{
		{CSV, "\nMy clips\npath\na.mp4", `t:2: no column is called "path": this line has "My clips"`},
		{CSV, "https://h/a.mp4?sig=s3cret,cat", `this line has "https://h/a.mp4?sig=***", "cat"`},
		{CSV, "video,url\na,b", `t:1: any of the columns "video", "url" could hold the paths`},
		{CSV, "path,Label,label\n", `t:1: there are two columns called "label"`},
		{CSV, "sep=,\npath,x\n\"a\nb\",1\nc,1,2", "t:5: cell 3 is in no named column"},
		{CSV, "path,x\n,1", `t:2: the row's "path" is empty`},
		{CSV, "path,x\na,\"open\nb,2\n", "t:2: a quote in this row is not closed"},
		{CSV, "path,x\na,1\nb,5\" disk\n", "t:3: a quote in this row"},
		{CSV, "path\tx\na\t\"open\nb\t2\n", "t:2: a quote in this row is not closed"},
		{CSV, "path\tx\na\t\"open\nb\tsays \"stop\"\n", "t:2: a quote in this row is not closed"},
		{CSV, "path\tx\na\t\"open\nb\t5\"\n", "t:2: a quote in this row is not closed until a later row"},
		{CSV, "path,x\na,\"1\ncaf\xe9\"\n", "t:3: this is not UTF-8 text"},
		{CSV, "p\x00a\x00t\x00h\x00", "t:1: this line has a NUL character"},
		{JSONLines, "{\"path\": \"a\"}\n{\"path\": ", "t:2: not valid JSON"},
		{JSONLines, `[{"path": "a"}]`, "t:1: each line must be one whole object"},
		{JSONLines, `{}`, `t:1: no column is called "path"`},
		{JSONLines, `{"path": 7}`, `t:1: the row's "path" must be a path or a URL`},
		{JSONLines, `{"path": "a\u0000b"}`, `t:1: the row's "path" must be a path or a URL`},
		{JSONLines, `{"path": "a", "x": 1, "X": 2}`, `t:1: there are two columns called "X"`},
	} {
		if got := summary(t, c.read, c.text); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.text, got, c.want)
		}
	}
	if _, err := CSV("t", strings.NewReader("path\n"+strings.Repeat("x", maxLineLength+1)), Needs{}); fmt.Sprint(err) != "t:2: a line may be at most 4 MB" {
		t.Error(err)
	}
	for _, grouped := range []string{"1.200", "1.200,5", "1 200,5"} {
		_, err := CSV("t", strings.NewReader("path;end\na;3,25\nb;"+grouped), Needs{Columns: []string{"end"}})
		if !strings.HasPrefix(fmt.Sprint(err), fmt.Sprintf("t:3: %q seems to have a thousands separator", grouped)) {
			t.Error(err)
		}
		if _, asBound := CSV("t", strings.NewReader("path;end\na;3,25\nb;"+grouped), Needs{}); fmt.Sprint(asBound) != fmt.Sprint(err) {
			t.Error(asBound)
		}
	}
	_, err := JSONLines("t", strings.NewReader(`{"path":"a","start":1}`+"\n"+`{"path":"b","Starts":1}`), Needs{Columns: []string{"start"}})
	if want := `t:2: the config needs the column "start", which is missing; the nearest is "Starts"`; !strings.HasPrefix(fmt.Sprint(err), want) {
		t.Error(err)
	}
}

func TestARowMayEndOnlyAfterTheColumnsThatAreRead(t *testing.T) {
	for _, c := range []struct{ text, required, lacks string }{
		{"path,x,y\na", "", ""},
		{"path,x,y\na,", "x", ""},
		{"path,x,y\na,1", "Y", "y"},
		{",path,,x\n0,a,", "x", "x"},
		{"path,name\na", "", "name"},
		{"x,path\n1", "", "path"},
	} {
		rows, err := CSV("t", strings.NewReader(c.text), Needs{Columns: strings.Fields(c.required)})
		if err != nil {
			t.Fatal(err)
		}
		want := "<nil>"
		if c.lacks != "" {
			want = fmt.Sprintf("t:2: the row is cut off before the column %q", c.lacks)
		}
		if cell, _ := rows[0].Get(c.lacks); !strings.HasPrefix(fmt.Sprint(rows[0].Check()), want) || (cell.Err == nil) != (c.lacks == "") {
			t.Errorf("%q: got %v and %v, want %s", c.text, rows[0].Check(), cell, want)
		}
	}
}

func TestJSONKeepsItsTypesAndOrder(t *testing.T) {
	const line = `{"Z": 1.50, "name": 7, "url": "v\/a.mp4", "big": 12345678901234567890, "q\":,": "<\u00e9},\\", "box": [{"a": [1, 2]}, "]"], "no": null}`
	rows, err := JSONLines("t", strings.NewReader("\uFEFF\r\n"+line+"\r\n"), Needs{})
	if err != nil {
		t.Fatal(err)
	}
	row := rows[0]
	if got, want := string(row.LabelsJSON()), `{"Z":1.50,"big":12345678901234567890,"q\":,":"<é},\\","box":[{"a":[1,2]},"]"],"no":null}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for column, want := range map[string]string{"z": "1.50", "NAME": "7", "url": "v/a.mp4", `q":,`: `<é},\`, "box": `[{"a":[1,2]},"]"]`, "no": ""} {
		if got, found := row.Get(column); got.Text != want || !found {
			t.Errorf("%s is %q, want %q", column, got.Text, want)
		}
	}
	if _, found := row.Get("other"); found || row.Place() != "t:2" || row.Name() != "7" || (*Row)(nil).LabelsJSON() != nil {
		t.Errorf("%+v", row)
	}
}

func TestLabelsAreRecordedWithoutSecrets(t *testing.T) {
	const want = `a {"page":"https://h/watch?v=1","signed":"https://h/t.jpg?w=***&X-Amz-Signature=***","note":"see rtsp://me:***@cam/1."}`
	csv := "path,page,signed,note\na,https://h/watch?v=1,https://h/t.jpg?w=1&X-Amz-Signature=s3cret,see rtsp://me:s3cret@cam/1."
	jsonl := `{"path":"a","page":"https:\/\/h\/watch?v=1","signed":"https:\/\/h\/t.jpg?w=1\u0026X-Amz-Signature=s3cret","note":"see rtsp://me:s3cret@cam/1."}`
	if fromCSV, fromJSON := summary(t, CSV, csv), summary(t, JSONLines, jsonl); fromCSV != want || fromJSON != want {
		t.Errorf("got\n%s\n%s", fromCSV, fromJSON)
	}
	if got := summary(t, JSONLines, `{"path":"a","more":[{"u":"http://h/?token=s3cret"}]}`); got != `a {"more":[{"u":"http://h/?token=***"}]}` {
		t.Error(got)
	}
}

func TestThePathAndTheNameHaveNoSecrets(t *testing.T) {
	rows, err := CSV("t", strings.NewReader("x,Name,URL\n1,a,https://me:s3cret@h/a.mp4?k=s3cret"), Needs{})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%s", rows[0].PathAndName()); got != "[{url https://me:***@h/a.mp4?k=*** } {name a }]" {
		t.Error(got)
	}
}

func TestLists(t *testing.T) {
	var got []string
	text := "\uFEFF# clips\r\n a b.mp4 \r\n\r\n#1.mp4\r\"c,\"\"d\"\".mp4\"\nlast\n\xff"
	count, err := List("l", strings.NewReader(text), func(line string) { got = append(got, line) })
	if strings.Join(got, "|") != `a b.mp4|#1.mp4|c,"d".mp4|last` || count != 4 || !strings.HasPrefix(fmt.Sprint(err), "l:7: this is not UTF-8") {
		t.Errorf("%d lines, %q: %v", count, got, err)
	}
}

func TestAnyEscapedTextIsReadBack(t *testing.T) {
	for _, text := range []string{"", "a,\"b\"\n\nc", " a", "a\u00a0", "a\r\nb", "caf\xe9/%41", "data:,%41", "data:,%00", "data:image/png,%41", "100%"} {
		var file strings.Builder
		_ = csv.NewWriter(&file).WriteAll([][]string{{"path", "text"}, {"a.mp4", Escape(text)}})
		rows, err := CSV("t.csv", strings.NewReader(file.String()), Needs{})
		if err != nil {
			t.Fatal(err)
		} else if cell, _ := rows[0].Get("text"); cell.Text != text {
			t.Errorf("%q came back as %q", text, cell.Text)
		}
	}
}
