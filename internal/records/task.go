package records

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/framepipe/framepipe/internal/inputs"
)

// Task is part Index, from 0, of a job that is split Count ways.
type Task struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Whole is a job that is not split.
var Whole = Task{0, 1}

// Takes reports whether the input with that name is the task's.
func (t Task) Takes(name string) bool {
	return t.Count == 1 || inputs.ShardOf(name, t.Count) == t.Index
}

func (t Task) String() string {
	if t == Whole {
		return "the whole job"
	}
	return fmt.Sprintf("shard %d/%d", t.Index, t.Count)
}

// file names one of the task's files, such as inputs-00001-of-00003.jsonl.
func (t Task) file(stem, extension string) string {
	if t == Whole {
		return stem + extension
	}
	return fmt.Sprintf("%s-%05d-of-%05d%s", stem, t.Index, t.Count, extension)
}

func (t Task) inputs() string   { return t.file("inputs", ".jsonl") }
func (t Task) manifest() string { return t.file("manifest", ".jsonl") }

// stateFolder holds what matters only while a run lasts, or after one was killed.
const stateFolder = ".framepipe"

func (t Task) lock() string    { return stateFolder + "/" + t.file("task", ".lock") }
func (t Task) intent() string  { return stateFolder + "/" + t.file("task", ".json") }
func (t Task) journal() string { return stateFolder + "/" + t.file("task", ".journal") }
func (t Task) scratch() string { return stateFolder + "/" + t.file("task", "") }

var taskNumbers = regexp.MustCompile(`-(\d+)-of-(\d+)`)

// tasksOf returns the tasks that have their file of one kind among some names.
func tasksOf(names []string, prefix string, file func(Task) string) (tasks []Task) {
	for _, name := range names {
		t := Whole
		if found := taskNumbers.FindStringSubmatch(name); found != nil {
			t.Index, _ = strconv.Atoi(found[1])
			t.Count, _ = strconv.Atoi(found[2])
		}
		if file(t) == prefix+name {
			tasks = append(tasks, t)
		}
	}
	return tasks
}
