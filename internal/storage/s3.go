package storage

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// buckets is the S3 backend. The AWS environment variables and config files set it up.
type buckets struct{}

// objectInfo truncates the time to seconds, so that a listing agrees with a HEAD request.
func objectInfo(size int64, modified time.Time) Info {
	return Info{size, modified.Truncate(time.Second).UTC()}
}

func (buckets) stat(ctx context.Context, url string) (Info, error) {
	found, err := openInBucket(ctx, url)
	if err != nil {
		return Info{}, err
	}
	return found.Info, nil
}

func (buckets) remove(ctx context.Context, url string) error {
	o, err := locateFile(ctx, url)
	if err != nil {
		return err
	}
	return o.remove(ctx)
}

func (o object) remove(ctx context.Context) error {
	_, err := o.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &o.name, Key: &o.key})
	if err = o.explain(ctx, err); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
