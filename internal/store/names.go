package store

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// namesFile is in the output folder, once there is something to remember of a camera.
const namesFile = ".framepipe-names.json"

// Names says which camera has which {name}, so that none takes another's output in a later run.
type Names struct {
	Version int           `json:"version"`
	Cameras []NamedCamera `json:"cameras"`
}

// NamedCamera is one camera of one pipeline.
type NamedCamera struct {
	Pipeline string `json:"pipeline"`
	Name     string `json:"name"`
	// Source has no secrets and is for people. Key tells the camera.
	Source string `json:"source"`
	Key    string `json:"key"`
	// Streamed marks an HTTP URL that has given live frames, and may later give a file.
	Streamed bool `json:"streamed,omitempty"`
}

// CameraKey stands for a URL without its login, whose query may be a secret.
func CameraKey(url string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(url))) }

// ReadNames returns what an output folder remembers, if anything.
func ReadNames(folder string) (Names, error) {
	names, path := Names{Version: 1}, filepath.Join(folder, namesFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return names, nil
	} else if err != nil {
		return names, err
	}
	if err := json.Unmarshal(text, &names); err != nil {
		return names, fmt.Errorf("%s: %w", path, err)
	} else if names.Version != 1 {
		return names, fmt.Errorf("%s has version %d, and this release reads version 1", path, names.Version)
	}
	return names, nil
}

// Remember adds cameras to an output folder's names.
func Remember(folder string, cameras []NamedCamera) error {
	names, err := ReadNames(folder)
	if err != nil {
		return err
	}
	before := slices.Clone(names.Cameras)
	for _, c := range cameras {
		same := func(known NamedCamera) bool {
			return known.Pipeline == c.Pipeline && known.Key == c.Key && known.Name == c.Name
		}
		if i := slices.IndexFunc(names.Cameras, same); i < 0 {
			names.Cameras = append(names.Cameras, c)
		} else if c.Streamed {
			names.Cameras[i].Streamed = true
		}
	}
	if slices.Equal(before, names.Cameras) {
		return nil
	}
	text, err := json.MarshalIndent(names, "", "  ")
	if err != nil {
		return err
	}
	return NewFiles(nil, nil).write(filepath.Join(folder, namesFile), append(text, '\n'))
}
