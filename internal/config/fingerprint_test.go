package config_test

import (
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/config"
)

func TestFingerprint(t *testing.T) {
	// Users' records hold such values. If this one changes, all their work is done again.
	const pinned = "8213be1e804f5442"
	of := func(pairs ...string) string {
		c := parseWith(t, strings.NewReplacer(pairs...).Replace(good), config.Overrides{})
		return c.Pipelines[0].Fingerprint(c.Output)
	}
	for _, same := range [][]string{
		{},
		{"frames:", "other:", "[videos]", "[more]"},
		{"- nvdecsrc", "- nvdecsrc: {backend: cpu, device: 1, threads: 2, cpu-threads: 3, timeout: 3, transport: udp, tls-certificate: any}"},
		{"{short-side: 256}", "{name: small, short-side: 256, filter: BILINEAR}", "nvjpegenc", "fpnvjpegenc"},
		{"output: out", `output: "./a/{b}/"`},
		{"output: out", "output: ."},
		{"output: out", "output: 2"},
		{"output: out", "output: s3://bucket/set/"},
	} {
		if got := of(same...); got != pinned {
			t.Errorf("%q gives %s", same, got)
		}
	}
	if of("256}", "256, fit: pad}") != of("{short", "{fit: pad, short") {
		t.Error("the order of properties counts")
	}
	// The first release, which chose other clips, gave this one.
	if of("- nvdecsrc", "- nvdecsrc: {count: 2, clip-length: 4}") == "b991d405aade738c" {
		t.Error("a job with clips would be mixed with that of the first release")
	}
	seen := map[string]bool{pinned: true}
	for _, other := range [][]string{
		{"q: 80", "q: 81"},
		{"- nvdecsrc", "- nvdecsrc: {stream: 0}"},
		{"${q}", "${row.q}"},
		{"${q}", "${row.r}"},
		{"{location", "{name: other, location"},
		{"${output}/", "${output}_"},
		{"${output}/", "${output}/_"},
		{"- nvdecsrc", "- nvdecsrc\n      - identity"},
		{"- nvdecsrc", "- nvdecsrc\n      - identity: {sync: false}"},
		{"- framesink", "- tee:\n        - - framesink"},
	} {
		if got := of(other...); seen[got] {
			t.Errorf("%q changes nothing", other)
		} else {
			seen[got] = true
		}
	}
}
