package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

func failure(url string, cause error) error { return &fs.PathError{Op: "reach", Path: url, Err: cause} }

// explain keeps only the cause of the SDK's error. The rest is long, and a server's own text can quote credentials.
func (o object) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return failure(o.url, cmp.Or(ctx.Err(), causeOf(err)))
}

func causeOf(err error) error {
	if missing, is := errors.AsType[noCredentials](err); is {
		return missing
	} else if broken, is := errors.AsType[brokenOff](err); is {
		return broken
	} else if stalled, is := errors.AsType[stall](err); is {
		return stalled
	} else if response := responseOf(err); response != nil {
		return refusal(response, codeOf(err))
	} else if sending, is := errors.AsType[*url.Error](err); is {
		// The cause is not wrapped, since io.EOF would look like the end of the file.
		return outage("the server cannot be reached: " + sending.Err.Error())
	} else if operation, is := errors.AsType[*smithy.OperationError](err); is {
		return errors.New(operation.Err.Error())
	}
	return err
}

func refusal(response *http.Response, code string) error {
	switch region := response.Header.Get(regionHeader); {
	case code == "NoSuchBucket":
		return errors.New("the bucket does not exist")
	case code == "NoSuchKey":
		return fs.ErrNotExist
	case region != "" && response.StatusCode == http.StatusMovedPermanently:
		return fmt.Errorf("the bucket is in the region %s, which this server does not serve; check AWS_ENDPOINT_URL", region)
	case code == "InvalidAccessKeyId":
		return denial("the server does not know the access key; check AWS_ACCESS_KEY_ID")
	case code == "SignatureDoesNotMatch":
		return denial("the secret key is wrong; check AWS_SECRET_ACCESS_KEY")
	case code == "ExpiredToken":
		return denial("the credentials have expired")
	case code == "AccessDenied":
		return denial("access is denied")
	case response.StatusCode < http.StatusMultipleChoices && code == "":
		return errors.New("the answer is not an S3 server's; check AWS_ENDPOINT_URL")
	}
	answer := fmt.Sprintf("the server answered %d %s", response.StatusCode, cmp.Or(code, http.StatusText(response.StatusCode)))
	if response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests {
		return outage(answer)
	}
	return errors.New(answer)
}

// outage is the error of a server that is down or busy.
type outage string

func (o outage) Error() string { return string(o) }

// IsTransient reports whether an error comes from a server or a disk, so that the same command may work later.
func IsTransient(err error) bool {
	return errors.As(err, new(outage)) || errors.As(err, new(brokenOff)) || errors.As(err, new(stall)) ||
		slices.ContainsFunc([]error{ErrChanged, syscall.EIO, syscall.ESTALE, syscall.ETIMEDOUT}, func(cause error) bool { return errors.Is(err, cause) })
}

// denial is an error that matches fs.ErrPermission.
type denial string

func (d denial) Error() string      { return string(d) }
func (denial) Is(target error) bool { return target == fs.ErrPermission }

func responseOf(err error) *http.Response {
	if answered, is := errors.AsType[*smithyhttp.ResponseError](err); is && answered.Response != nil && answered.Response.Response != nil && answered.HTTPStatusCode() != 0 {
		return answered.Response.Response
	}
	return nil
}

func statusOf(err error) int {
	if response := responseOf(err); response != nil {
		return response.StatusCode
	}
	return 0
}

func codeOf(err error) string {
	if refused, is := errors.AsType[smithy.APIError](err); is {
		return refused.ErrorCode()
	}
	return ""
}

// credentials turns a provider's errors into noCredentials.
type credentials struct{ aws.CredentialsProvider }

func (c credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		return found, noCredentials{codeOf(err)}
	}
	return found, nil
}

// noCredentials leaves out the provider's text, which can hold what a credential process printed.
type noCredentials struct{ code string }

func (n noCredentials) Error() string {
	if n.code != "" {
		return fmt.Sprintf("the AWS credentials were refused (%s); log in again, or check the role", n.code)
	}
	return "no usable AWS credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, or AWS_NO_SIGN_REQUEST=yes for a public bucket"
}
