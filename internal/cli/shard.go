package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/records"
)

const maxShards = 99_999

// parseShard reads I/N, auto, or auto/N.
func parseShard(text string) (records.Task, error) {
	index, count, hasCount := strings.Cut(text, "/")
	if index == "auto" {
		var err error
		if index, count, err = scheduledShard(count); err != nil {
			return records.Task{}, fmt.Errorf("--shard auto: %w", err)
		}
		text, hasCount = index+"/"+count, true
	}
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	if !hasCount || indexErr != nil || countErr != nil || i < 0 || i >= n || n > maxShards {
		return records.Task{}, fmt.Errorf("--shard must be auto, or I/N with I from 0 to N-1 and N up to %d, not %q", maxShards, text)
	}
	return records.Task{Index: i, Count: n}, nil
}

// scheduledShard reads a scheduler's variables. With a count given, the index is taken as
// it is, so that some tasks of an array can be run again.
func scheduledShard(given string) (index, count string, err error) {
	if id := os.Getenv("SLURM_ARRAY_TASK_ID"); id != "" && given != "" {
		return id, given, nil
	} else if id != "" {
		return slurmShard()
	}
	index, count = os.Getenv("JOB_COMPLETION_INDEX"), cmp.Or(given, os.Getenv("JOB_COMPLETION_COUNT"))
	if index == "" {
		return "", "", errors.New("this is neither a task of a Slurm array nor a pod of an Indexed Job, as SLURM_ARRAY_TASK_ID and JOB_COMPLETION_INDEX are not set; give I/N")
	} else if count == "" {
		return "", "", errors.New("a pod is not told its Job's completions; set JOB_COMPLETION_COUNT to that number, or give it as auto/N")
	}
	return index, count, nil
}

// slurmShard takes an array that starts anywhere and has any step, but no gaps.
func slurmShard() (index, count string, err error) {
	number := func(name string, otherwise int) int {
		n, err := strconv.Atoi(os.Getenv("SLURM_ARRAY_TASK_" + name))
		if err != nil {
			return otherwise
		}
		return n
	}
	id, first, tasks, step := number("ID", -1), number("MIN", 0), number("COUNT", 0), max(1, number("STEP", 1))
	if tasks == 0 {
		return "", "", errors.New("SLURM_ARRAY_TASK_COUNT is not set; give the count as auto/N")
	} else if last := number("MAX", first+(tasks-1)*step); last-first != (tasks-1)*step || (id-first)%step != 0 {
		return "", "", fmt.Errorf("the array's %d tasks from %d to %d have gaps; to run some tasks of a job again, give its count as auto/N", tasks, first, last)
	}
	return strconv.Itoa((id - first) / step), strconv.Itoa(tasks), nil
}
