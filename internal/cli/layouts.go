package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/report"
)

// keepApart keeps a config out of a folder that has output in another format or layout, since a run would leave that beside its own.
func (f *framesFlags) keepApart(command *cobra.Command, c *config.Config) (*config.Config, error) {
	other := otherLocation(command.Context(), c)
	if other != "" && !command.Flags().Changed("output") {
		folder := defaultOutput + "-" + f.format
		if f.flat {
			folder += "-flat"
		}
		fmt.Fprintf(os.Stderr, "note: %s has other output (%s), so this goes to %s\n", defaultOutput, other, folder)
		var err error
		if c, err = f.build(folder); err != nil {
			return nil, err
		}
		other = otherLocation(command.Context(), c)
	}
	if other != "" && !f.printConfig {
		return nil, fmt.Errorf("%s has other output (%s), and the two would be mixed; name another folder with -o", report.Printable(c.Output), other)
	}
	return c, nil
}

// otherLocation returns a location of the output in a config's folder, unless some of that is at the config's own.
func otherLocation(ctx context.Context, c *config.Config) string {
	if !batch.WritesInFolder(c) {
		return ""
	}
	own := batch.Locations(&c.Pipelines[0], c.Output)[0]
	isOwn := func(location records.Text) bool { return location == own.Recorded || location == own.Legacy }
	used := append(recordedLocations(ctx, c.Output, isOwn), liveLocations(c.Output)...)
	if used == nil || slices.ContainsFunc(used, isOwn) {
		return ""
	}
	return report.Printable(string(used[0]))
}

// recordedLocations returns the locations that have recorded files in a folder. It stops at the first that is enough.
// The run will report records that cannot be read.
func recordedLocations(ctx context.Context, folder string, enough func(records.Text) bool) (used []records.Text) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	tasks, _ := records.Tasks(ctx, folder, nil)
	_ = records.Each(ctx, folder, tasks, func(r *records.Record, _ []byte, _ records.Task) {
		for _, location := range r.Locations {
			if r.HasFiles() && !slices.Contains(used, location) {
				used = append(used, location)
				if enough(location) {
					stop()
				}
			}
		}
	})
	return used
}

// liveLocations returns the locations, of those that the command frames writes, at which a folder has
// files of its cameras or of standard input. These have no records.
func liveLocations(folder string) (used []records.Text) {
	folder, _ = filepath.Abs(folder)
	atTop := someFiles(folder)
	for _, name := range append(live.StoredNames(folder), address.Name(address.Stdin)) {
		files := append(someFiles(filepath.Join(folder, name)), atTop...)
		for _, format := range formats {
			for _, flat := range []bool{false, true} {
				location := (&recipe{format: format, flat: flat, live: true}).location()
				if t, err := template.Parse(template.Escape(folder) + "/" + location); err == nil && hasFileOf(t.Matcher(name), files) {
					used = append(used, records.Text(location))
				}
			}
		}
	}
	return used
}

func hasFileOf(m *template.Matcher, files []string) bool {
	return slices.ContainsFunc(files, func(path string) bool {
		extension, fits := m.Match(path)
		return fits && extension == m.Extension
	})
}

// someFiles reads only the start of a folder, since a camera's may have millions of files.
func someFiles(folder string) (paths []string) {
	const most = 256
	opened, err := os.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = opened.Close() }()
	names, _ := opened.Readdirnames(most)
	for _, name := range names {
		paths = append(paths, filepath.Join(folder, name))
	}
	return paths
}
