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
	index, count, _ := strings.Cut(text, "/")
	if index == "auto" {
		var err error
		if index, count, err = scheduledShard(count); err != nil {
			return records.Task{}, fmt.Errorf("--shard auto: %w", err)
		}
		text = index + "/" + count
	}
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	if indexErr != nil || countErr != nil || i < 0 || i >= n || n > maxShards {
		return records.Task{}, fmt.Errorf("--shard must be auto, or I/N with I from 0 to N-1 and N up to %d, not %q", maxShards, text)
	}
	return records.Task{Index: i, Count: n}, nil
}

// scheduledShard reads the variables of Slurm or Kubernetes. A given count overrides theirs, so that part of a job can be run again.
func scheduledShard(given string) (index, count string, err error) {
	if os.Getenv("SLURM_ARRAY_TASK_ID") != "" {
		return slurmShard(given)
	}
	index, count = os.Getenv("JOB_COMPLETION_INDEX"), cmp.Or(given, os.Getenv("JOB_COMPLETION_COUNT"))
	if index == "" {
		return "", "", errors.New("this is neither a task of a Slurm array nor a pod of an Indexed Job, as SLURM_ARRAY_TASK_ID and JOB_COMPLETION_INDEX are not set; give I/N")
	} else if count == "" {
		return "", "", errors.New("a pod is not told its Job's completions; set JOB_COMPLETION_COUNT to that number, or give it as auto/N")
	}
	return index, count, nil
}

// slurmShard takes the task's id modulo the count. A task that is run again is not told where
// its first array began, so its part cannot depend on that, nor on a step.
func slurmShard(given string) (index, count string, err error) {
	number := func(name string, otherwise int) int {
		n, err := strconv.Atoi(os.Getenv("SLURM_ARRAY_TASK_" + name))
		if err != nil {
			return otherwise
		}
		return n
	}
	id, tasks := number("ID", -1), number("COUNT", 0)
	first, last := number("MIN", id), number("MAX", id)
	if given != "" {
		if tasks, err = strconv.Atoi(given); err != nil || tasks < 1 {
			return "", "", fmt.Errorf("the N of auto/N is the job's number of tasks, and cannot be %q", given)
		}
	}
	switch span := last - first + 1; {
	case tasks < 1:
		return "", "", errors.New("SLURM_ARRAY_TASK_COUNT is not set; give the count as auto/N")
	case tasks == 1 && given == "":
		return "", "", errors.New("the array has one task, which would do the whole job; to run a task again, give the job's count as auto/N, or else give auto/1")
	case span > tasks && given != "":
		return "", "", fmt.Errorf("the tasks from %d to %d cannot all be of one array of %d; give the count of the whole job as auto/N", first, last, tasks)
	case span > tasks:
		return "", "", fmt.Errorf("the array's %d tasks from %d to %d have gaps; number a job's tasks one by one, as in --array=0-%d, "+
			"or to run some of them again, give the job's count as auto/N", tasks, first, last, tasks-1)
	}
	return strconv.Itoa(id % tasks), strconv.Itoa(tasks), nil
}
