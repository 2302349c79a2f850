package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
)

const accepted = "<nil>"

func expectVerdict(t *testing.T, pipelines, want string) {
	t.Helper()
	_, err := config.Parse("c.yaml", []byte("pipelines: {"+pipelines+"}"), elements.Catalog(), config.Overrides{})
	if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "\n") {
		t.Errorf("%s: got %s, want %s", pipelines, got, want)
	}
}

func TestSinksThatDoNotSuitTheClips(t *testing.T) {
	const noClips, samePaths = "sample is clip, but the frames are not clips", "the 2 clips would get the same paths"
	const two = "nvdecsrc: {clip-length: 4, count: 2}"
	for _, c := range []struct{ before, sink, want string }{
		{"nvdecsrc", "location: a.tar, sample: clip", noClips},
		{"nvdecsrc: {clip-length: 4}", "location: a.tar, sample: clip", accepted},
		{`nvdecsrc: {clip-length: "${row.n}"}`, "location: a.tar, sample: clip", accepted},
		{"nvdecsrc", `location: a.tar, sample: "${row.unit}"`, accepted},
		{two, `location: "{name}/{n}"`, samePaths},
		{two + ", colorconv, pngenc", `location: "${row.label}/{n}.png"`, samePaths},
		{two, `location: "{clip}/{n}"`, accepted},
		{two, `location: "{n}-{frame}"`, accepted},
		{two, `location: "{n}-{time}"`, accepted},
		{two, `location: "{n}-{utc}"`, accepted},
		{two, `location: "{n}", update: true`, accepted},
		{two, `location: "{n}", update: "${row.u}"`, accepted},
		{two + ", identity", `location: "{n}"`, accepted},
		{"nvdecsrc: {count: 2}", `location: "{n}"`, accepted},
		{"nvdecsrc: {clip-length: 4, count: 1}", `location: "{n}"`, accepted},
		{"nvdecsrc: {clip-length: 4, fps: 1}", `location: "{n}"`, accepted},
		{`nvdecsrc: {clip-length: 4, count: "${row.n}"}`, `location: "{n}"`, accepted},
		{`nvdecsrc: {clip-length: "${row.n}", clip-stride: 2, count: 2}`, `location: "{n}"`, accepted},
	} {
		expectVerdict(t, fmt.Sprintf("p: {stages: [%s, framesink: {%s}]}", c.before, c.sink), c.want)
	}
}

func TestTwoSinksCannotShareAPool(t *testing.T) {
	const shared = "p/framesink writes the same shards"
	for _, c := range []struct{ first, second, want string }{
		{"out/{shard}.tar", "./out//{shard}.tar", shared},
		{"${row.a}/{shard}.tar", "${row.a}/{shard}.tar", shared},
		{"${row.a}/{shard}.tar", "${row.b}/{shard}.tar", accepted},
		{"a-{shard}.tar", "b-{shard}.tar", accepted},
		{"{name}-{shard}.tar", "{name}-{shard}.tar", accepted},
	} {
		first, second := fmt.Sprintf("framesink: {location: %q}", c.first), fmt.Sprintf("framesink: {location: %q}", c.second)
		expectVerdict(t, fmt.Sprintf("p: {stages: [nvdecsrc, nvjpegenc, %s]}, q: {stages: [nvdecsrc, nvjpegenc, %s]}", first, second), c.want)
		expectVerdict(t, fmt.Sprintf("p: {stages: [nvdecsrc, nvjpegenc, tee: [[%s], [%s]]]}", first, second), c.want)
	}
}
