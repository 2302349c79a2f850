package inputs

import (
	"context"
	"net/http"
	"time"

	"github.com/framepipe/framepipe/internal/storage"
)

const headTimeout = 5 * time.Second

func head(ctx context.Context, url string) storage.Info {
	ctx, cancel := context.WithTimeout(ctx, headTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, url, nil)
	if err != nil {
		return storage.Info{}
	}
	// A camera may answer as it does a GET, with a stream that has no end.
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return storage.Info{}
	}
	_ = response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return storage.Info{}
	}
	modified, _ := http.ParseTime(response.Header.Get("Last-Modified"))
	return storage.Info{Size: max(response.ContentLength, 0), Modified: modified}
}
