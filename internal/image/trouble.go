package image

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"syscall"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

// machineErrors say nothing about an image.
var machineErrors = []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EIO, syscall.EMFILE, syscall.ENOMEM, syscall.EROFS}

// storeError marks an error that the store has sorted already.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

// explain names the image in an error, and sorts the error by who must act. What is not known to be due to the
// registry, the network or the machine is the image's own fault.
func explain(ctx context.Context, source string, err error) error {
	if err == nil || ctx.Err() != nil {
		return errors.Join(ctx.Err(), err)
	}
	isMachines := slices.ContainsFunc(machineErrors, func(known error) bool { return errors.Is(err, known) })
	if fault.IsSetup(err) || isMachines || errors.As(err, new(storeError)) {
		return fmt.Errorf("the image %s: %w", source, err)
	}
	// A server or an image may have chosen these words.
	detail := text.Line(err.Error(), 400)
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return fault.Pause(fault.Setup("the registry of the image %s is not known (%s); "+
			"check the network and the case's `image`", source, detail))
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return fault.Pause(fault.Setup("the registry of the image %s is not trusted (%s); "+
			"add its authority to the system's certificates, or name it in SSL_CERT_FILE", source, detail))
	}
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return explainRefusal(source, refusal)
	}
	if errors.As(err, new(lostConnection)) {
		return fault.Outage(0, "the image %s cannot be fetched: %s", source, detail)
	}
	return fault.Setup("the image %s cannot be used: %s; make it again, or use another", source, detail)
}

// explainRefusal gives only the status, since a server may echo the credentials.
func explainRefusal(source string, refusal *transport.Error) error {
	code := refusal.StatusCode
	status := fmt.Sprintf("%d %s", code, http.StatusText(code))
	switch {
	case code >= http.StatusInternalServerError, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return fault.Outage(0, "the registry of the image %s is down or busy (%s)", source, status)
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fault.Pause(fault.Setup("the registry refuses the image %s (%s); "+
			"check the name, and sign in with `docker login` or `podman login`", source, status))
	}
	return fault.Pause(fault.Setup("the registry does not have the image %s (%s); "+
		"check the name, or push the image again", source, status))
}
