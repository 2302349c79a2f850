package slurm

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// runTask runs a task with the variables that Slurm gives it, and returns the records that it has written.
func runTask(t *testing.T, id int, array []int, shard string) (fixtures.Result, string) {
	env := strings.Fields(fmt.Sprintf("SLURM_ARRAY_TASK_ID=%d SLURM_ARRAY_TASK_MIN=%d SLURM_ARRAY_TASK_MAX=%d SLURM_ARRAY_TASK_COUNT=%d",
		id, slices.Min(array), slices.Max(array), len(array)))
	if len(array) > 1 {
		env = append(env, fmt.Sprint("SLURM_ARRAY_TASK_STEP=", array[1]-array[0]))
	}
	// These hash to each of four parts.
	arguments, folder := []string{"--shard", shard, "--backend", "cpu"}, t.TempDir()
	for _, name := range strings.Fields("a d h l") {
		arguments = append(arguments, fixtures.Copy(t, "h264-530.mp4", folder, name+".mp4"))
	}
	result, output := fixtures.Decode(t, env, arguments...)
	records, _ := filepath.Glob(filepath.Join(output, "inputs-*-of-00004.jsonl"))
	if len(records) != 1 {
		return result, ""
	}
	return result, filepath.Base(records[0])
}

func TestATaskThatIsRunAgainGetsItsOwnPart(t *testing.T) {
	for _, array := range [][]int{{1, 2, 3, 4}, {10, 11, 12, 13}} {
		parts := map[string]bool{}
		for _, id := range array {
			_, first := runTask(t, id, array, "auto")
			if result, again := runTask(t, id, []int{id}, "auto/4"); again != first || first == "" {
				t.Errorf("task %d of %v wrote %q, and then %q:\n%s", id, array, first, again, result.Output)
			}
			parts[first] = true
		}
		if len(parts) != len(array) {
			t.Errorf("the tasks %v did only %v", array, parts)
		}
	}
}

func TestArraysWhoseTasksCannotBeToldApartAreRefused(t *testing.T) {
	result, _ := runTask(t, 2, []int{0, 2, 4, 6}, "auto")
	result.Expect(t, 2, "have gaps", "--array=0-3")
	result, _ = runTask(t, 1, []int{1, 5}, "auto/4")
	result.Expect(t, 2, "cannot all be of one array of 4")
	result, _ = runTask(t, 3, []int{3}, "auto")
	result.Expect(t, 2, "would do the whole job", "auto/N")
	result, _ = runTask(t, 1, []int{1}, "auto/0")
	result.Expect(t, 2, "number of tasks")
}
