package store

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

// The errors of S3's SDK have these methods.
type (
	statusError interface {
		error
		HTTPStatusCode() int
	}
	codeError interface {
		error
		ErrorCode() string
	}
	sendError interface {
		error
		ConnectionError() bool
	}
)

// refusalCodes are the refusals that S3 sends with another status than 401 or 403.
var refusalCodes = []string{"ExpiredToken", "InvalidToken", "TokenRefreshRequired", "NoSuchBucket"}

// explain sorts a failure of S3 by who must act. It must come before any look at the error's code: the blob
// library takes every error with "301" in its text, as a port or a request's id may have, for an absent key.
func (s *Store) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || !strings.HasPrefix(s.location, "s3://") {
		return err
	}
	reason := text.Line(err.Error(), 400)
	switch {
	case isRefusal(err):
		return fault.Pause(fault.Setup("the store %s refuses access: %s; "+
			"check the AWS_ variables, and that the bucket exists", s, reason))
	case isOutage(err):
		return fault.Outage(0, "the store %s does not answer: %s", s, reason)
	}
	return err
}

func isRefusal(err error) bool {
	if coded, ok := errors.AsType[codeError](err); ok && slices.Contains(refusalCodes, coded.ErrorCode()) {
		return true
	}
	// The SDK has no type for credentials that it cannot find or renew.
	if strings.Contains(err.Error(), "get credentials: ") {
		return true
	}
	status := statusOf(err)
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

func isOutage(err error) bool {
	status := statusOf(err)
	isBusy := status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
	isCutOff := errors.As(err, new(*net.OpError)) || errors.Is(err, io.ErrUnexpectedEOF)
	return isBusy || isCutOff || status >= http.StatusInternalServerError || errors.As(err, new(sendError))
}

// statusOf returns zero for an error that came with no answer.
func statusOf(err error) int {
	if answer, ok := errors.AsType[statusError](err); ok {
		return answer.HTTPStatusCode()
	}
	return 0
}
