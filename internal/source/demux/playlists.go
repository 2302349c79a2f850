package demux

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/loopback"
	"github.com/framepipe/framepipe/internal/source/playlist"
	"github.com/framepipe/framepipe/internal/storage"
)

// incomplete marks the error of a playlist's part.
func incomplete(cause error) error {
	if cause == nil || cause == io.EOF { //nolint:errorlint // a dropped connection may wrap io.EOF
		return cause
	}
	return fmt.Errorf("%w (%w)", libav.ErrIncomplete, cause)
}

// readManifest is for a response that is a DASH manifest.
func (r *response) readManifest() error {
	defer r.close()
	text, err := playlist.ReadText(r.body)
	r.finished = err == nil && !playlist.IsLiveManifest(text)
	if r.finished {
		r.manifest = text
	}
	return err
}

// takePlaylist takes ownership of a response. The playlist says for itself whether it is live.
func (in *Input) takePlaylist(r *response) (*libav.Demuxer, error) {
	r.close()
	if r.manifest != "" {
		return in.openRepresentation(r)
	}
	// The variants after the one that is read do not matter. Some before it may hold only sound.
	for variants := (playlist.Variants{Count: max(0, in.Stream) + 1, LargestFirst: in.Stream == MainStream}); ; variants.Count++ {
		demuxer, more, err := in.openGateway(r, variants)
		if _, absent := errors.AsType[libav.NoStream](err); !absent || !more {
			return demuxer, err
		}
	}
}

// openGateway opens some variants, and reports whether there are more. With a count of zero it opens all that it can.
func (in *Input) openGateway(r *response, variants playlist.Variants) (_ *libav.Demuxer, more bool, err error) {
	server, err := loopback.Playlist(in.network(), r.client, r.URL, variants)
	if err != nil {
		return nil, false, err
	}
	failure := func() error { return incomplete(server.Err()) }
	if variants.Count == 0 {
		server.SetLive()
		failure = func() error { return nil }
	}
	demuxer, err := libav.OpenPlaylist(server.URL, server.UserAgent, r.playlist, in.Stream, &in.Interrupt, failure)
	if err != nil {
		defer server.Close()
		r.finished = server.IsFinished()
		return nil, server.HasMoreVariants(), cmp.Or(incomplete(server.Err()), err)
	}
	demuxer.AfterClose = server.Close
	in.Joins.Store(server.Joins())
	if demuxer.IsLive() {
		server.SetLive()
	} else if r.playlist == "dash" { // it has just ended
		demuxer.Close()
		return nil, false, storage.ErrChanged
	}
	return demuxer, false, nil
}

// fragmentReader marks the errors of a representation.
type fragmentReader struct{ *playlist.Reader }

func (r fragmentReader) Read(to []byte) (int, error) {
	n, err := r.Reader.Read(to)
	return n, incomplete(err)
}

// videosOf returns the representations that are video, and which of them a stream's number means.
func videosOf(all []playlist.Representation, stream int) (videos []playlist.Representation, n int) {
	videos = slices.DeleteFunc(slices.Clone(all), func(one playlist.Representation) bool { return one.Kind != libav.VideoTrack })
	if stream != MainStream {
		return videos, stream
	}
	for i, one := range videos {
		if one.Compare(videos[n].Size) > 0 {
			n = i
		}
	}
	return videos, n
}

func (in *Input) openRepresentation(r *response) (*libav.Demuxer, error) {
	all, err := playlist.ParseManifest(r.manifest, r.URL)
	if err != nil {
		return nil, err
	}
	videos, n := videosOf(all, in.Stream)
	if n >= len(videos) {
		return nil, libav.NoStream{Wanted: n, Count: len(videos)}
	}
	ctx, cancel := context.WithCancel(in.network())
	fragments, err := videos[n].Open(ctx, r.client)
	if err != nil {
		cancel()
		return nil, err
	}
	var demuxer *libav.Demuxer
	body, release := bufio.NewReader(fragmentReader{fragments}), func() {
		cancel()
		fragments.Close()
	}
	if endsInIndex(body) { // it is a plain MP4 file
		copied := startSpool(in.Interrupt.Context(), body, -1, cancel, in.Activity)
		demuxer, err = libav.OpenSource(copied, "", 0)
		release = copied.close
	} else if demuxer, err = libav.OpenStream(body, "", "", 0, false); err == nil {
		demuxer.CheckEnd = func(length time.Duration) error { return incomplete(fragments.CheckEnd(length)) }
	}
	if err != nil {
		release()
		return nil, err
	}
	demuxer.Duration, demuxer.AfterClose = time.Duration(videos[n].Seconds*float64(time.Second)), release
	return demuxer, nil
}

// listManifest goes by the manifest for a stream that cannot be opened.
func (in *Input) listManifest(r *response) (Contents, error) {
	all, err := playlist.ParseManifest(r.manifest, r.URL)
	contents := Contents{Container: r.playlist}
	_, contents.Main = videosOf(all, MainStream)
	for _, one := range all {
		var tracks []libav.Track
		if fragments, err := one.Open(in.network(), r.client); err == nil {
			tracks = libav.StreamTracks(fragments)
			fragments.Close()
		}
		if tracks == nil {
			tracks = []libav.Track{{Kind: one.Kind, Codec: "unknown"}}
		}
		contents.Tracks = append(contents.Tracks, tracks...)
	}
	return contents, err
}
