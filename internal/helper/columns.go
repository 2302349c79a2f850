package helper

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/inputs/table"
)

// column is a label of a listing. It has one type in all rows, or they could not be gathered in a batch.
type column struct {
	Name string `json:"name"`
	// Type is int64, float32, float64, bool or text.
	Type string `json:"type"`
	// Length is that of each cell, if all are lists of so many numbers, and otherwise 0.
	Length int `json:"length"`
	// Empty counts the rows that have no value.
	Empty int `json:"empty"`
	// Values is the set of cells, for the label column alone.
	Values map[string]bool `json:"values,omitempty"`

	filled int
	// large is set once a number is beyond the whole ones that float32 holds, as dates and identifiers are.
	large bool
}

// columns learns the columns of rows and their types.
type columns struct {
	all   []*column
	index map[string]int
	rows  int
}

// add returns a row's cells, in the order of the columns. The row may be nil.
func (c *columns) add(row *table.Row) (cells []string) {
	c.rows++
	for _, label := range row.Labels() {
		i := c.find(label.Name)
		if i >= len(cells) {
			cells = append(cells, make([]string, i+1-len(cells))...)
		}
		if cells[i] = label.Text; label.Text == "" {
			continue
		}
		value := string(label.JSON)
		if !row.IsTyped() {
			cell, _ := row.Get(label.Name)
			value = cell.WithPoint()
		}
		c.all[i].add(label.Text, value)
	}
	return cells
}

func (c *columns) find(name string) int {
	key := strings.ToLower(name)
	if i, found := c.index[key]; found {
		return i
	} else if c.index == nil {
		c.index = map[string]int{}
	}
	added := &column{Name: name}
	if key == table.LabelColumn {
		added.Name, added.Values = key, map[string]bool{}
	}
	c.index[key], c.all = len(c.all), append(c.all, added)
	return len(c.all) - 1
}

func (c *columns) finish() []*column {
	for _, each := range c.all {
		each.Type, each.Empty = cmp.Or(each.Type, "text"), c.rows-each.filled
		// Only a float can say that it is missing. A class number has a value of its own for that.
		if each.Empty > 0 && (each.Type == "bool" || each.Type == "int64" && (each.Values == nil || each.Length > 0)) {
			each.Type = "float32"
		}
		if each.Type == "float32" && each.large {
			each.Type = "float64"
		}
	}
	return append([]*column{}, c.all...)
}

// add takes a cell as text, and as what may be JSON.
func (c *column) add(text, value string) {
	if c.Values != nil {
		c.Values[text] = true
	}
	if c.filled++; c.Type == "text" {
		return
	}
	items, length := []string{value}, 0
	if value[0] == '[' && value[len(value)-1] == ']' {
		items = strings.Split(value[1:len(value)-1], ",")
		length = len(items)
	}
	if c.filled == 1 {
		c.Length = length
	}
	for _, item := range items {
		switch kind := c.typeOf(strings.TrimSpace(item)); {
		case kind == "text" || length != c.Length:
			c.Type, c.Length = "text", 0
			return
		case c.Type == "" || c.Type == kind:
			c.Type = kind
		default:
			c.Type = "float32"
		}
	}
}

// typeOf goes by JSON's spelling of numbers, so that an identifier such as 007 stays text.
func (c *column) typeOf(value string) string {
	if strings.EqualFold(value, "true") || strings.EqualFold(value, "false") {
		return "bool"
	}
	number, err := strconv.ParseFloat(value, 64)
	if err != nil || !json.Valid([]byte(value)) {
		return "text"
	}
	c.large = c.large || math.Abs(number) > 1<<24
	if strings.ContainsAny(value, ".eE") {
		return "float32"
	} else if _, err := strconv.ParseInt(value, 10, 64); err != nil {
		return "text"
	}
	return "int64"
}
