package inputs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/storage"
)

const headTimeout = 5 * time.Second

// Stat returns the size and time that Find saw, or else looks them up. They are zero if an HTTP
// server does not give them. An error does not repeat the path. A table row that is cut off fails here.
func (in *Input) Stat(ctx context.Context) (storage.Info, error) {
	if in.Err != nil {
		return storage.Info{}, in.explain(in.Err)
	} else if err := in.Row.Check(); err != nil {
		return storage.Info{}, err
	} else if in.wasFound() {
		return in.origin.found, nil
	}
	switch address.Scheme(in.Location) {
	case "":
		info, err := os.Stat(in.Location)
		if err != nil {
			return storage.Info{}, in.explain(cause(err))
		} else if info.IsDir() {
			return storage.Info{}, fmt.Errorf("%w; a list or a table names files", syscall.EISDIR)
		}
		return infoOf(info), nil
	case "s3":
		info, err := storage.Stat(ctx, in.Location)
		return info, in.explain(cause(err))
	case "http", "https":
		ctx, cancel := context.WithTimeout(ctx, headTimeout)
		defer cancel()
		info, _ := storage.Head(ctx, in.Location) // opening the input will report any error
		return info, nil
	}
	return storage.Info{}, nil
}

func infoOf(info fs.FileInfo) storage.Info {
	return storage.Info{Size: info.Size(), Modified: info.ModTime()}
}

// cause strips the operation and the path from an error.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
