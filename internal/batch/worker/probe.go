package worker

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/framepipe/framepipe/internal/probe"
)

// Probe describes a file in the worker. The error is the file's own, unless ctx has ended or no worker can be started.
func (p *Pool) Probe(ctx context.Context, location string, options probe.Options) (*probe.Report, error) {
	outcome, err := p.Do(ctx, ReadOnly(&Job{Probe: &ProbeJob{location, options.Request, options.Decode, options.Threads, options.Certificate}}))
	if err != nil {
		return nil, err
	} else if outcome.Error != "" {
		return nil, errors.New(outcome.Error)
	}
	var found probe.Report
	return &found, json.Unmarshal(outcome.Probed, &found)
}

func (j *runningJob) probe() error {
	p := j.Probe
	j.probing.Add(1)
	found, err := probe.File(j.ctx, p.Location, probe.Options{Request: p.Request, Decode: p.Decode, Threads: p.Threads, Certificate: p.Certificate, Activity: &j.probing})
	if err == nil {
		j.result.Probed, err = json.Marshal(found)
	}
	return err
}
