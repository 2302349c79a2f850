package journal

import (
	"errors"
	"io"
	"os"
	"testing"

	"github.com/framepipe/framepipe/internal/records"
)

func TestAppendAddsToBothFilesOrToNeither(t *testing.T) {
	f, err := Lock(t.Context(), t.TempDir(), records.Whole)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Unlock()
	writes := func(line string, err error) func(io.Writer) error {
		return func(to io.Writer) error {
			_, _ = io.WriteString(to, line+"\n")
			return err
		}
	}
	expect := func(wantManifest, wantInputs string) {
		t.Helper()
		manifest, _ := os.ReadFile(f.Path(f.Task.ManifestFile()))
		inputs, _ := os.ReadFile(f.Path(f.Task.InputsFile()))
		if string(manifest) != wantManifest || string(inputs) != wantInputs {
			t.Errorf("got %q and %q, want %q and %q", manifest, inputs, wantManifest, wantInputs)
		}
	}
	if err := os.WriteFile(f.Path(f.Task.InputsFile()), []byte("no newline"), 0o666); err != nil {
		t.Fatal(err)
	}
	if err := f.Append(t.Context(), nil, writes("frame a", nil), writes("a", nil)); err != nil {
		t.Fatal(err)
	}
	expect("frame a\n", "no newline\na\n")

	full := errors.New("the disk is full")
	if err := f.Append(t.Context(), nil, writes("frame b", nil), writes("b", full)); !errors.Is(err, full) {
		t.Errorf("got %v, want %v", err, full)
	}
	expect("frame a\n", "no newline\na\n")
}
