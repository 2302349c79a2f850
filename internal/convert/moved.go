package convert

import (
	"fmt"

	"github.com/framepipe/framepipe/internal/frame"
)

// PaddingWarning tells of frames that were fitted into the shape of the first.
func PaddingWarning(first, other frame.Shape) string {
	return fmt.Sprintf("the frames change from %s to %s, but the output keeps one shape, so they are scaled to fit it and padded", first, other)
}
