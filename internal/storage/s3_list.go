package storage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// Walk visits every object under a remote folder, at any depth and in the order of their keys.
// It stops at the first error of visit, and returns it.
func Walk(ctx context.Context, folderURL string, visit func(url string, info Info) error) error {
	if !IsRemote(folderURL) {
		return fmt.Errorf("%s is not an s3:// URL", folderURL)
	}
	folder := strings.TrimSuffix(folderURL, "/") + "/"
	return listObjects(ctx, folder, "", nil, func(relative string, info Info) error { return visit(folder+relative, info) })
}

// listsInOrder is false for a directory bucket, which also cannot begin a listing at a key.
func (b *bucket) listsInOrder() bool {
	return !strings.HasSuffix(b.name, "--x-s3") && !strings.HasSuffix(b.name, "--xa-s3")
}

// listObjects visits the objects under folderURL, which ends in a slash, whose names start with
// prefix. It skips folder markers. Some buckets only accept a Prefix that ends in a slash, so the
// listing starts just before the wanted names with StartAfter, and stops once it is past them.
func listObjects(ctx context.Context, folderURL, prefix string, delimiter *string, visit func(relative string, info Info) error) error {
	folder, err := locate(ctx, folderURL)
	if err != nil {
		return err
	}
	request := &s3.ListObjectsV2Input{Bucket: &folder.name, Prefix: &folder.key, Delimiter: delimiter}
	if last, size := utf8.DecodeLastRuneInString(prefix); prefix != "" && folder.listsInOrder() {
		request.StartAfter = new(folder.key + prefix[:len(prefix)-size] + string(last-1) + "~")
	}
	wanted := folder.key + prefix
	isPast := func(key *string) bool { return aws.ToString(key) > wanted && !strings.HasPrefix(*key, wanted) }
	var found []types.Object
	for pages := s3.NewListObjectsV2Paginator(folder.client, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return folder.explain(ctx, err)
		}
		past := slices.ContainsFunc(page.CommonPrefixes, func(p types.CommonPrefix) bool { return isPast(p.Prefix) })
		for _, o := range page.Contents {
			key := aws.ToString(o.Key)
			past = past || isPast(o.Key)
			if strings.HasPrefix(key, wanted) && !strings.HasSuffix(key, "/") {
				found = append(found, o)
			}
		}
		if !folder.listsInOrder() && pages.HasMorePages() {
			continue
		}
		slices.SortFunc(found, func(a, b types.Object) int { return strings.Compare(*a.Key, *b.Key) })
		for _, o := range found {
			if err := visit(strings.TrimPrefix(*o.Key, folder.key), objectInfo(aws.ToInt64(o.Size), aws.ToTime(o.LastModified))); err != nil {
				return err
			}
		}
		if past {
			break
		}
		found = found[:0]
	}
	return nil
}
