package storage

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	endpoints "github.com/aws/smithy-go/endpoints"
)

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
