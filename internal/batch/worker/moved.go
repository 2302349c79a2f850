package worker

import "github.com/framepipe/framepipe/internal/gst/pipeline"

// Reading is pipeline.Reading.
type Reading = pipeline.Reading
