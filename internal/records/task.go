package records

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/storage"
)

// Task is part Index, from 0, of a job that is split Count ways.
type Task struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Whole is a job that is not split.
var Whole = Task{0, 1}

// Takes reports whether the input with that name belongs to the task.
func (t Task) Takes(name string) bool {
	return t.Count == 1 || inputs.ShardOf(name, t.Count) == t.Index
}

// String describes the task in messages.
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

// StateFolder is the part of the output folder that holds what matters only during a run or after a kill.
const StateFolder = ".framepipe"

// InputsFile holds the task's records. Like the names below, it is relative to the output folder.
func (t Task) InputsFile() string { return t.file("inputs", ".jsonl") }

// ManifestFile lists the task's frames.
func (t Task) ManifestFile() string { return t.file("manifest", ".jsonl") }

// LockFile is locked while the task runs.
func (t Task) LockFile() string { return t.file(StateFolder+"/task", ".lock") }

// UndoFile is the task's undo log.
func (t Task) UndoFile() string { return t.file(StateFolder+"/task", ".json") }

// JournalFile is the journal for changes to the task's own records.
func (t Task) JournalFile() string { return t.file(StateFolder+"/task", ".journal") }

// ScratchFolder holds the task's write logs and spools.
func (t Task) ScratchFolder() string { return t.file(StateFolder+"/task", "") }

// Mark is part of the names of the task's temporary files, so that the next run can find them.
func (t Task) Mark() string { return fmt.Sprintf("%d-of-%d-", t.Index, t.Count) }

var taskNumbers = regexp.MustCompile(`-(\d+)-of-(\d+)`)

// TasksWith returns the tasks whose file of one kind is among the names in a folder listing.
func TasksWith(names []string, file func(Task) string) (tasks []Task) {
	for _, name := range names {
		t := Whole
		if found := taskNumbers.FindStringSubmatch(name); found != nil {
			t.Index, _ = strconv.Atoi(found[1])
			t.Count, _ = strconv.Atoi(found[2])
		}
		if path.Base(file(t)) == name {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// Tasks returns the tasks that have records in a folder. A nil filter accepts all of them.
func Tasks(ctx context.Context, folder string, filter func(Task) bool) ([]Task, error) {
	names, err := storage.List(ctx, folder, "inputs")
	return slices.DeleteFunc(TasksWith(names, Task.InputsFile), func(t Task) bool { return filter != nil && !filter(t) }), err
}
