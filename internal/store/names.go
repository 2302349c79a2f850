package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"github.com/framepipe/framepipe/internal/storage"
)

// namesFile is in the output folder, once there is something to remember of a camera.
const namesFile = ".framepipe-names.json"

// Names says which camera has which {name}, so that none takes another's output in a later run.
type Names struct {
	Version int           `json:"version"`
	Cameras []NamedCamera `json:"cameras,omitempty"`
	// Streams have given live frames over HTTP, and may later be files. They reserve no name.
	Streams []Stream `json:"streams,omitempty"`
}

// Stream is one input of one pipeline, whatever its URL.
type Stream struct {
	Pipeline string `json:"pipeline"`
	Name     string `json:"name"`
}

// NamedCamera is one camera of one pipeline.
type NamedCamera struct {
	Pipeline string `json:"pipeline"`
	Name     string `json:"name"`
	// Source has no secrets and is for people. Key tells the camera.
	Source string `json:"source"`
	Key    string `json:"key"`
}

// CameraKey stands for a URL without its login, whose query may be a secret.
func CameraKey(url string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(url))) }

// ReadNames returns what an output folder remembers, if anything.
func ReadNames(folder string) (Names, error) {
	names, path := Names{Version: 1}, storage.Join(folder, namesFile)
	file, err := storage.Open(context.Background(), path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return names, nil
	} else if err != nil {
		return names, err
	}
	defer func() { _ = file.Close() }()
	if err := json.NewDecoder(file).Decode(&names); err != nil {
		return names, fmt.Errorf("%s: %w", path, err)
	} else if names.Version != 1 {
		return names, fmt.Errorf("%s has version %d, and this release reads version 1", path, names.Version)
	}
	return names, nil
}

// Remember adds cameras and streams to an output folder's names.
func Remember(folder string, cameras []NamedCamera, streams ...Stream) error {
	names, err := ReadNames(folder)
	if err != nil {
		return err
	}
	cameras = slices.DeleteFunc(cameras, func(c NamedCamera) bool { return slices.Contains(names.Cameras, c) })
	streams = slices.DeleteFunc(streams, func(s Stream) bool { return slices.Contains(names.Streams, s) })
	if len(cameras)+len(streams) == 0 {
		return nil
	}
	names.Cameras, names.Streams = append(names.Cameras, cameras...), append(names.Streams, streams...)
	text, err := json.MarshalIndent(names, "", "  ")
	if err != nil {
		return err
	}
	return storage.Put(context.Background(), storage.Join(folder, namesFile), "", bytes.NewReader(append(text, '\n')))
}
