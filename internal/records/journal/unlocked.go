package journal

import (
	"context"
	"os"

	"github.com/framepipe/framepipe/internal/records"
)

// Unlocked returns a folder that is only to be read.
func Unlocked(output string, task records.Task) *Folder {
	return &Folder{Output: output, Root: output, Task: task, absoluteOutput: records.Relative("", output)}
}

// Unrecorded returns the recorded paths of the files that DiscardUnrecorded would remove, for the tasks that this one repairs.
func (f *Folder) Unrecorded(ctx context.Context) (map[string]bool, error) {
	var names, logs []string
	entries, _ := os.ReadDir(f.Path(records.StateFolder))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	for _, t := range records.TasksWith(names, records.Task.ScratchFolder) {
		if f.MayEdit(t) {
			logs = append(logs, f.writeLogs(t)...)
		}
	}
	if logs == nil {
		return nil, nil
	}
	recorded, err := records.Files(ctx, f.Root, nil)
	if err != nil {
		return nil, err
	}
	unrecorded := map[string]bool{}
	for _, log := range logs {
		_, paths, err := readWriteLog(log)
		if err != nil {
			return nil, err
		}
		for path, free := range paths {
			if _, err := os.Lstat(f.Resolve(path)); err == nil && free && !recorded.Has(f.Absolute(path)) {
				unrecorded[path] = true
			}
		}
	}
	return unrecorded, nil
}
