package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	endpoints "github.com/aws/smithy-go/endpoints"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
)

const (
	maxAttempts = 7
	// maxStalls is lower, so that a silent server is given up within a minute.
	maxStalls = 3
	// idleConnections is enough for the concurrent uploads of several sinks.
	idleConnections = 256
)

// object is a key in a bucket.
type object struct {
	*bucket
	url, key string
}

type bucket struct {
	client *s3.Client
	name   string
}

var (
	openedLock sync.Mutex
	opened     = map[string]*bucket{}
)

func locate(ctx context.Context, url string) (object, error) {
	name, key, _ := strings.Cut(url[len("s3://"):], "/")
	switch {
	case name == "":
		return object{}, failure(url, errors.New("the URL names no bucket"))
	case strings.ContainsAny(name, "@?"):
		return object{}, errors.New("an s3:// URL takes no login and no options; they come from the AWS_* variables")
	case !utf8.ValidString(key):
		return object{}, failure(url, errors.New("a key must be UTF-8"))
	}
	openedLock.Lock()
	defer openedLock.Unlock()
	if opened[name] == nil {
		b, err := openBucket(context.WithoutCancel(ctx), name)
		if err != nil {
			return object{}, failure(url, fmt.Errorf("the AWS settings are unusable: %w", err))
		}
		opened[name] = b
	}
	return object{opened[name], url, key}, nil
}

// locateFile refuses a URL without a key, where a GET or a DELETE would act on the bucket itself.
func locateFile(ctx context.Context, url string) (object, error) {
	o, err := locate(ctx, url)
	if err == nil && o.key == "" {
		err = failure(url, errors.New("the URL names a bucket and no key"))
	}
	return o, err
}

func openBucket(ctx context.Context, name string) (*bucket, error) {
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConnections, idleConnections
	})
	settings, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(transport), config.WithLogger(logging.Nop{}), config.WithDefaultRegion("us-east-1"))
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		o.HTTPClient, o.Credentials = s3Transport{o.HTTPClient}, credentials{o.Credentials}
		o.APIOptions = append(o.APIOptions, leaveEncodingUnsigned)
		region := &regionFollower{EndpointResolverV2: s3.NewDefaultEndpointResolverV2()}
		o.EndpointResolverV2 = region
		if slices.Contains([]string{"1", "true", "yes"}, strings.ToLower(os.Getenv("AWS_NO_SIGN_REQUEST"))) {
			o.Credentials = nil
		}
		o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
			r.MaxAttempts, r.RateLimiter, r.Backoff = cmp.Or(settings.RetryMaxAttempts, maxAttempts), ratelimit.None, retry.BackoffDelayerFunc(pause)
			r.Retryables = append(r.Retryables, region, retry.RetryableHTTPStatusCode{Codes: map[int]struct{}{http.StatusTooManyRequests: {}}})
		})
		// Other servers seldom have a host name for each bucket, and many refuse AWS's newer checksums.
		o.UsePathStyle = o.BaseEndpoint != nil
		if o.UsePathStyle && os.Getenv("AWS_REQUEST_CHECKSUM_CALCULATION") == "" {
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}
	})
	return &bucket{client, name}, nil
}

// leaveEncodingUnsigned keeps Accept-Encoding out of the signature, as Google's servers change that header before they check.
func leaveEncodingUnsigned(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip")
	return nil
}

// s3Transport adds the stall timeout. It also sets Accept-Encoding after the request has been
// signed, so that an object arrives as it is stored.
type s3Transport struct{ s3.HTTPClient }

func (c s3Transport) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("Accept-Encoding", "identity")
	return sendWithWatchdog(c.HTTPClient.Do, request)
}

// pause returns the backoff after a failed attempt, counted from 1, or an error to give up.
func pause(attempt int, cause error) (time.Duration, error) {
	if _, stalled := errors.AsType[stall](cause); stalled && attempt >= maxStalls {
		return 0, cause
	}
	longest := 100 * time.Millisecond << min(attempt, 6)
	return longest/2 + rand.N(longest/2), nil
}

const regionHeader = "X-Amz-Bucket-Region"

// regionFollower sends a bucket's requests to the region that the server has named for it. The SDK
// asks it for the endpoint, and so for the region to sign with, before each attempt.
type regionFollower struct {
	s3.EndpointResolverV2
	named atomic.Pointer[string]
}

func (r *regionFollower) ResolveEndpoint(ctx context.Context, parameters s3.EndpointParameters) (endpoints.Endpoint, error) {
	if region := r.named.Load(); region != nil {
		parameters.Region = region
	}
	return r.EndpointResolverV2.ResolveEndpoint(ctx, parameters)
}

// IsErrorRetryable learns the region from a request that went to another.
func (r *regionFollower) IsErrorRetryable(err error) aws.Ternary {
	response := responseOf(err)
	if response == nil || response.StatusCode > http.StatusBadRequest {
		return aws.UnknownTernary
	}
	region, sent := response.Header.Get(regionHeader), response.Request
	if region == "" || sent == nil || strings.Contains(sent.Header.Get("Authorization"), "/"+region+"/") || strings.Contains(sent.URL.Host, "."+region+".") {
		return aws.UnknownTernary
	}
	r.named.Store(&region)
	return aws.TrueTernary
}
