package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
)

const (
	hdInput, longInput, clipsInput = "hd.mp4", "long.mp4", "clips"
	mp4Input, mkvInput, aviInput   = "large.mp4", "large.mkv", "avi"
)

// folderInputs has the extension of the videos in each input that is a folder.
var folderInputs = map[string]string{clipsInput: ".mp4", aviInput: ".avi"}

// A recipe has ffmpeg derive an input from another. Its options go before and after the source.
type recipe struct{ from, before, after string }

var recipes = map[string]recipe{
	// Without grain, the encoder may find no use for so many bits.
	"large-segment.mp4": {hdInput, "-stream_loop -1", "-an -vf fps=30,scale=1920:1080,format=yuv420p,noise=alls=4:allf=t -frames:v 60 " +
		"-c:v libx264 -preset fast -sc_threshold 0 -b:v 50M -maxrate 50M -bufsize 20M"},
	mp4Input: {"large-segment.mp4", "-stream_loop 299", "-c copy"},
	mkvInput: {mp4Input, "", "-c copy"},
	"avi-segment.avi": {hdInput, "-stream_loop -1", "-an -vf fps=25,scale=320:240,setsar=1,format=yuv420p -frames:v 175 " +
		"-c:v mpeg4 -vtag XVID -g 12 -q:v 4"},
	aviInput: {"avi-segment.avi", "-stream_loop 39", "-c copy -f segment -segment_time 7 -reset_timestamps 1"},
}

// An input is a video or a folder of them. path is what framepipe is given.
type input struct {
	name, path string
	videos     []*video
}

func (in input) String() string {
	if len(in.videos) > 1 {
		return fmt.Sprintf("%s: %d files, the first %s", filepath.Base(in.path), len(in.videos), in.videos[0])
	}
	return fmt.Sprintf("%s: %s", filepath.Base(in.path), in.videos[0])
}

// input finds and probes an input when it is first asked for, as the large ones are slow to make and to read.
func (s *session) input(ctx context.Context, name string) (in input, err error) {
	in.name = name
	if s.clip != "" {
		in.name = filepath.Base(s.clip)
	}
	for _, known := range s.used {
		if known.name == in.name {
			return known, nil
		}
	}
	if in.path, err = s.locate(ctx, name); err != nil {
		return in, err
	}
	paths := []string{in.path}
	if extension := folderInputs[name]; extension != "" && s.clip == "" {
		paths, err = filesIn(in.path, extension)
		if len(paths) == 0 {
			return in, cmp.Or(err, fmt.Errorf("%s has no %s file", in.path, extension))
		}
	}
	in.videos = make([]*video, len(paths))
	if err := onAllCores(len(paths), func(i int) (err error) {
		in.videos[i], err = probe(ctx, paths[i])
		return err
	}); err != nil {
		return in, err
	}
	s.used = append(s.used, in)
	return in, nil
}

// locate gives the absolute path of an input. One that the user's folder lacks is derived, once for each version of its source.
func (o options) locate(ctx context.Context, name string) (string, error) {
	path := cmp.Or(o.clip, filepath.Join(o.inputs, name))
	r, derivable := recipes[name]
	if _, err := os.Stat(path); err == nil || !derivable || o.clip != "" {
		return filepath.Abs(path)
	}
	source, err := o.locate(ctx, r.from)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(source)
	if err != nil {
		return "", err
	}
	key := sha256.Sum256(fmt.Appendln(nil, r, source, info.Size(), info.ModTime().UnixNano()))
	if path, err = filepath.Abs(filepath.Join(o.derived, fmt.Sprintf("%x", key[:6]), name)); err != nil {
		return "", err
	}
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	log.Printf("making %s", path)
	return path, r.derive(ctx, source, path)
}

// derive leaves nothing at the path unless it is whole.
func (r recipe) derive(ctx context.Context, source, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	folder, err := os.MkdirTemp(filepath.Dir(path), "partial")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	made := filepath.Join(folder, filepath.Base(path))
	target := made
	if extension := folderInputs[filepath.Base(path)]; extension != "" {
		made, target = folder, filepath.Join(strings.ReplaceAll(folder, "%", "%%"), "%02d"+extension)
	}
	if _, err := output(ctx, quietFFmpeg.with(strings.Fields(r.before)...).with("-i", source).with(strings.Fields(r.after)...).with(target)); err != nil {
		return err
	}
	return os.Rename(made, path)
}
