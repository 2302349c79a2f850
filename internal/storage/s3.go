package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"gocloud.dev/blob"
)

// buckets is S3, as the AWS environment variables and files describe it.
type buckets struct{}

// objectInfo keeps whole seconds: a listing may have more, but a request for one object has not.
func objectInfo(size int64, modified time.Time) Info {
	return Info{size, modified.Truncate(time.Second).UTC()}
}

func (buckets) stat(ctx context.Context, url string) (Info, error) {
	found, err := OpenObject(ctx, url)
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

func (buckets) list(ctx context.Context, folder, prefix string) (names []string, err error) {
	err = listObjects(ctx, Join(folder, "")+"/", prefix, "/", func(name string, _ Info) error {
		names = append(names, name)
		return nil
	})
	return names, err
}

// Walk visits every object under a remote folder, at any depth and in the order of their keys.
// It stops at the first error of visit, and returns it.
func Walk(ctx context.Context, folderURL string, visit func(url string, info Info) error) error {
	if !IsRemote(folderURL) {
		return fmt.Errorf("%s is not an s3:// URL", folderURL)
	}
	folder := strings.TrimSuffix(folderURL, "/") + "/"
	return listObjects(ctx, folder, "", "", func(relative string, info Info) error { return visit(folder+relative, info) })
}

// listObjects takes a folder that ends in a slash, and leaves out folders and their markers.
func listObjects(ctx context.Context, folderURL, prefix, delimiter string, visit func(relative string, info Info) error) error {
	folder, err := locate(ctx, folderURL)
	if err != nil {
		return err
	}
	objects := folder.blobs.List(&blob.ListOptions{Delimiter: delimiter, BeforeList: edit(func(request *s3.ListObjectsV2Input) {
		request.Prefix = new(folder.key + prefix)
	})})
	for err == nil {
		var next *blob.ListObject
		var listed types.Object
		if next, err = objects.Next(ctx); err == io.EOF { //nolint:errorlint // a dropped connection wraps io.EOF
			return nil
		} else if err != nil {
			return folder.explain(ctx, err)
		} else if next.As(&listed) && !strings.HasSuffix(aws.ToString(listed.Key), "/") {
			err = visit(strings.TrimPrefix(aws.ToString(listed.Key), folder.key), objectInfo(next.Size, next.ModTime))
		}
	}
	return err
}

// edit returns a hook by which gocloud.dev shows what it is about to use.
func edit[T any](change func(*T)) func(as func(any) bool) error {
	return func(as func(any) bool) error {
		var target *T
		if !as(&target) {
			return fmt.Errorf("gocloud.dev offers no %T", target)
		}
		change(target)
		return nil
	}
}
