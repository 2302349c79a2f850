package output

import (
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/output/rolling"
	"github.com/framepipe/framepipe/internal/output/template"
)

func TestLiveSettingsThatCannotWorkAreRefused(t *testing.T) {
	limited := Settings{Settings: rolling.Settings{Limits: rolling.Limits{Bytes: 1}}}
	for _, c := range []struct {
		location string
		settings Settings
		want     string
	}{
		{"{name}/latest.jpg", Settings{}, "set update"},
		{"{clip}.jpg", Settings{}, "set update"},
		{"{name}{frame}.jpg", limited, "put - or /"},
		{"{n}0{name}.jpg", limited, "put - or /"},
		{"{name}/../{frame}.jpg", limited, "cannot follow .."},
		{"../{name}-{frame}.jpg", limited, ""},
		{"{name}{frame}.jpg", Settings{}, ""},
		{"latest.jpg", Settings{Settings: rolling.Settings{Update: true}}, ""},
	} {
		c.settings.Location, _ = template.Parse(c.location)
		if err := c.settings.CheckLive(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", c.location, err)
		}
	}
}
