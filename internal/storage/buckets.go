package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"sync"

	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob" // registers s3://
	"gocloud.dev/gcerrors"
)

// buckets is S3, as the AWS environment variables and files describe it.
type buckets struct{}

var opened sync.Map

func (buckets) locate(ctx context.Context, url string) (*blob.Bucket, string, error) {
	name, key := splitURL(url)
	open, _ := opened.LoadOrStore(name, sync.OnceValues(func() (*blob.Bucket, error) {
		return blob.OpenBucket(context.WithoutCancel(ctx), "s3://"+name)
	}))
	bucket, err := open.(func() (*blob.Bucket, error))()
	return bucket, key, err
}

func explain(url string, err error) error {
	if gcerrors.Code(err) == gcerrors.NotFound {
		err = fs.ErrNotExist
	}
	if err != nil {
		return &fs.PathError{Op: "reach", Path: url, Err: err}
	}
	return nil
}

func (b buckets) stat(ctx context.Context, url string) (Info, error) {
	bucket, key, err := b.locate(ctx, url)
	if err != nil {
		return Info{}, err
	}
	attributes, err := bucket.Attributes(ctx, key)
	if err != nil {
		return Info{}, explain(url, err)
	}
	return Info{attributes.Size, attributes.ModTime}, nil
}

func (b buckets) open(ctx context.Context, url string) (io.ReadCloser, error) {
	bucket, key, err := b.locate(ctx, url)
	if err != nil {
		return nil, err
	}
	reader, err := bucket.NewReader(ctx, key, nil)
	if err != nil {
		return nil, explain(url, err)
	}
	return reader, nil
}

func (b buckets) remove(ctx context.Context, url string) error {
	bucket, key, err := b.locate(ctx, url)
	if err == nil {
		err = explain(url, bucket.Delete(ctx, key))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (b buckets) list(ctx context.Context, folder, prefix string) (names []string, err error) {
	bucket, key, err := b.locate(ctx, Join(folder, "")+"/"+prefix)
	if err != nil {
		return nil, err
	}
	for objects := bucket.List(&blob.ListOptions{Prefix: key, Delimiter: "/"}); ; {
		object, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) {
			return names, nil
		} else if err != nil {
			return nil, explain(folder, err)
		} else if !object.IsDir {
			names = append(names, path.Base(object.Key))
		}
	}
}

type upload struct {
	*blob.Writer
	cancel context.CancelFunc
	url    string
}

func (b buckets) create(ctx context.Context, url, _ string) (Draft, error) {
	bucket, key, err := b.locate(ctx, url)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	writer, err := bucket.NewWriter(ctx, key, nil)
	if err != nil {
		cancel()
		return nil, fmt.Errorf("%s: %w", url, err)
	}
	return &upload{writer, cancel, url}, nil
}

func (u *upload) Commit() error { return explain(u.url, u.Close()) }

func (u *upload) Abort() {
	u.cancel()
	_ = u.Close()
}
