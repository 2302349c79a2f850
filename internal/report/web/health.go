package web

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/framepipe/framepipe/internal/report"
)

func healthHandler(run report.Provider) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if reasons := problems(run.Snapshot()); len(reasons) > 0 {
			http.Error(w, strings.Join(reasons, "\n"), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}

// problems returns a line for each live input that is in trouble. A refused reload does
// not count: the old config runs on, and a restart would only load the bad one.
func problems(snapshot report.Snapshot) []string {
	reasons := []string{}
	for _, pipeline := range snapshot.Pipelines {
		for _, input := range pipeline.Live {
			reason := fmt.Sprintf("%s/%s: %s", pipeline.Name, input.Name, input.State)
			if input.Problem != "" {
				reason += ": " + input.Problem
			} else if input.State != report.Connecting && input.State != report.Failed {
				continue
			}
			reasons = append(reasons, strings.Join(strings.Fields(legible(reason)), " "))
		}
	}
	return reasons
}
