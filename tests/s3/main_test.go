package s3

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/storage/lock"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// holdVariable makes the test program take a lock, and keep it until its input ends.
const holdVariable = "FRAMEPIPE_TEST_HOLD"

func TestMain(m *testing.M) {
	if name := os.Getenv(holdVariable); name != "" {
		held, err := lock.Take(context.Background(), name, false)
		fmt.Println(err)
		if err == nil {
			_, _ = io.Copy(io.Discard, os.Stdin)
			held.Release()
		}
		return
	}
	// These tests mostly wait.
	_ = flag.Set("test.parallel", "32")
	os.Exit(Main(m))
}

// onBoth runs a test in a local folder and in a remote one.
func onBoth(t *testing.T, test func(t *testing.T, folder string)) {
	t.Parallel()
	t.Run("disk", func(t *testing.T) { test(t, t.TempDir()+"/new") })
	t.Run("s3", func(t *testing.T) { test(t, NewBucket(t).URL("new")) })
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func put(t *testing.T, name, text string) {
	t.Helper()
	fixtures.Check(t, storage.Put(t.Context(), name, "", strings.NewReader(text)))
}

func read(ctx context.Context, name string) ([]byte, error) {
	file, err := storage.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(file)
}
