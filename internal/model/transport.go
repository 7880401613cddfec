package model

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
)

// zeroTemperature stands for a zero, which the library would leave out. It must not reach a server:
// llama.cpp divides by it, overflows, and picks unlikely tokens.
const zeroTemperature = math.SmallestNonzeroFloat32

// maxBody is far above a longest reply with all its reasoning, and stops an endless one from filling memory.
const maxBody = 32 << 20

var (
	errNoConnection = errors.New("no connection")
	errBrokeOff     = errors.New("the answer broke off")
)

// transport carries one call of a library, and turns every failure into errNoConnection, errBrokeOff or a refusal.
type transport struct {
	header http.Header
	body   []byte
}

func (t *transport) Do(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		// A quotation mark within a message is escaped, so only the field itself can match.
		body = bytes.Replace(body, []byte(`,"temperature":1e-45`), []byte(`,"temperature":0`), 1)
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body = io.NopCloser(bytes.NewReader(body))
		request.ContentLength = int64(len(body))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", errNoConnection, cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	t.header = response.Header
	t.body, err = io.ReadAll(io.LimitReader(response.Body, maxBody))
	if response.StatusCode >= http.StatusBadRequest {
		return nil, t.withWait(readRefusal(response.StatusCode, t.body))
	}
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", errBrokeOff, err)
	}
	response.Body = io.NopCloser(bytes.NewReader(t.body))
	return response, nil
}

// withWait gives a refusal the wait of the header Retry-After, unless its text names one.
func (t *transport) withWait(refused *refusal) error {
	refused.wait = cmp.Or(refused.wait, parseRetryAfter(t.header.Get("Retry-After")))
	return refused
}
