package inputs

import (
	"context"
	"time"

	"github.com/framepipe/framepipe/internal/storage"
)

const headTimeout = 5 * time.Second

// head leaves errors to the reading of the input, which names them.
func head(ctx context.Context, url string) storage.Info {
	ctx, cancel := context.WithTimeout(ctx, headTimeout)
	defer cancel()
	info, _ := storage.Head(ctx, url)
	return info
}
