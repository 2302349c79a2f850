package inventory

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/inputs/table"
	"github.com/framepipe/framepipe/internal/probe"
)

// measured are the columns that probing fills in. None may be one that the runner acts on.
var measured = strings.Fields(`bytes container codec width height pixel_format pixel_aspect interlaced rotation mirrored
	frames keyframes duration fps color_matrix color_range color_primaries color_transfer hdr audio damage error`)

// givingWay is put before the name of a measured column for as long as the inputs have one of that name.
const givingWay = "probe_"

// Table writes items as CSV, which a run takes as the same inputs under the same names.
type Table struct {
	out *csv.Writer
	// places has the index of each column, by its name.
	places map[string]int
	// firstMeasured is the index at which the measured columns start.
	firstMeasured int
}

// NewTable writes the header: the path, the name, the columns of the inputs' rows and the measured ones.
func NewTable(to io.Writer, all []*inputs.Input) (*Table, error) {
	own, has := []string{"path", "name"}, map[string]bool{"path": true, "name": true}
	for _, in := range all {
		for _, cell := range ownCells(in.Cells()) {
			if !has[cell.Name] {
				own, has[cell.Name] = append(own, cell.Name), true
			}
		}
	}
	// A table that has every measured column was written here, and gets new values in them.
	isOurs := !slices.ContainsFunc(measured, func(name string) bool { return !has[name] })
	var added []string
	for _, name := range measured {
		for has[name] && (!isOurs || has[givingWay+name]) {
			name = givingWay + name
		}
		added = append(added, name)
	}
	own = slices.DeleteFunc(own, func(name string) bool { return slices.Contains(added, name) })
	t := &Table{out: csv.NewWriter(to), places: map[string]int{}, firstMeasured: len(own)}
	for i, name := range own {
		t.places[name] = i
	}
	return t, t.out.WriteAll([][]string{slices.Concat(own, added)})
}

// ownCells returns a row's cells without secrets, under the names that a CSV file gives them.
func ownCells(row *inputs.Row) (cells []table.Label) {
	if row == nil {
		return nil
	}
	// A config may read the paths under the table's own heading.
	for _, cell := range append(row.PathAndName()[:1], row.Labels()...) {
		cell.Name = table.Fold(cell.Name)
		if slices.Contains(table.Bounds, cell.Name) {
			bound, _ := row.Get(cell.Name)
			cell.Text = bound.WithPoint()
		}
		if len(cell.JSON) > 0 && cell.JSON[0] != '"' && cell.Text != "" {
			cell.Text = string(cell.JSON) // The strings in a list or an object are redacted one by one.
		} else {
			cell.Text = address.RedactSigned(cell.Text)
		}
		if cell.Name != "" && cell.Name != "path" {
			cells = append(cells, cell)
		}
	}
	return cells
}

// Write writes an item's row.
func (t *Table) Write(item Item) error {
	in, row := item.Input, make([]string, t.firstMeasured)
	// An absolute path holds wherever the table is saved.
	row[0], _ = in.Recorded()
	// A URL has the same name in a table as without one, and a camera is named by another rule.
	if scheme := address.Scheme(in.Location); scheme == "" || scheme == "s3" || in.Row != nil && in.Row.Name() != "" {
		row[1] = in.Name
	}
	for _, cell := range ownCells(in.Cells()) {
		if i, kept := t.places[cell.Name]; kept {
			row[i] = cell.Text
		}
	}
	cells := item.measure()
	for _, name := range measured {
		row = append(row, cells[name])
	}
	for i := range row {
		row[i] = table.Escape(row[i])
	}
	return t.out.WriteAll([][]string{row})
}

// measure returns the cells that are known, for the video stream that nvdecsrc would read.
func (item Item) measure() map[string]string {
	cells := map[string]string{"container": item.Container, "error": item.Error}
	if item.File.Size > 0 || !item.File.Modified.IsZero() && !address.IsURL(item.Input.Location) {
		cells["bytes"] = strconv.FormatInt(item.File.Size, 10)
	}
	for _, s := range item.Streams {
		if s.Kind == "audio" {
			cells["audio"] = cmp.Or(cells["audio"], s.Codec)
		} else if s.Main {
			cells["codec"], cells["error"] = s.Codec, cmp.Or(item.Error, address.RedactText(s.Error))
			addVideo(cells, s.Video, item.Live)
		}
	}
	return cells
}

func addVideo(cells map[string]string, v *probe.Video, live bool) {
	if v == nil {
		return
	}
	cells["width"], cells["height"], cells["pixel_format"], cells["pixel_aspect"] = strconv.Itoa(v.Width), strconv.Itoa(v.Height), v.PixelFormat, v.PixelAspect
	cells["interlaced"], cells["rotation"], cells["mirrored"] = strconv.FormatBool(v.Interlaced), strconv.Itoa(v.Rotation), strconv.FormatBool(v.Mirrored)
	cells["color_matrix"], cells["color_range"], cells["color_primaries"], cells["color_transfer"] = v.Color.Matrix, v.Color.Range, v.Color.Primaries, v.Color.Transfer
	cells["fps"], cells["hdr"], cells["damage"] = strconv.FormatFloat(v.FPS, 'f', 3, 64), strconv.FormatBool(v.Color.HDR), address.RedactText(v.Damage)
	if !live {
		cells["frames"], cells["keyframes"], cells["duration"] = strconv.FormatInt(v.Frames, 10), strconv.Itoa(len(v.Keyframes)), strconv.FormatFloat(v.Duration, 'f', -1, 64)
	}
}
