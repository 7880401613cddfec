package model

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/tidwall/sjson"
)

const (
	// maxBody is far above a longest reply with all its reasoning, and stops an endless one from filling memory.
	maxBody = 32 << 20
	// maxStream is larger, since a stream wraps each token in some hundred bytes. Those are not kept.
	maxStream = 4 * maxBody
)

var (
	errNoConnection = errors.New("no connection")
	errBrokeOff     = errors.New("the answer broke off")
)

// transport carries one call of a library, and makes up for the libraries' gaps in one way for all the APIs.
// The library always gets a whole answer in JSON, whether or not the server has streamed it.
// A failure is errNoConnection, errBrokeOff or a refusal, unless the answer makes no sense.
type transport struct {
	// extra has the JSON of the request's fields that the library lacks or would leave out, by their sjson paths.
	extra map[string]string
	// join makes a whole answer of a stream. It is nil for a call that is never streamed.
	join func(events) ([]byte, error)

	// header and body are those of the answer.
	header http.Header
	body   []byte
}

func newTransport(join func(events) ([]byte, error), q quirks) *transport {
	t := &transport{extra: map[string]string{}, join: join}
	if !q.noStream {
		t.extra["stream"] = "true"
	}
	return t
}

func (t *transport) Do(request *http.Request) (*http.Response, error) {
	if err := t.addExtra(request); err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		// The error is a url.Error, whose own part only repeats the address.
		return nil, fmt.Errorf("%w (%w)", errNoConnection, errors.Unwrap(err))
	}
	defer response.Body.Close()
	t.header = response.Header
	t.body, err = t.read(response)
	if refused, ok := errors.AsType[*refusal](err); ok {
		return nil, t.withWait(refused)
	}
	if err != nil {
		return nil, err
	}
	whole := *response
	whole.Header = http.Header{"Content-Type": {"application/json"}}
	whole.Body = io.NopCloser(bytes.NewReader(t.body))
	return &whole, nil
}

func (t *transport) addExtra(request *http.Request) error {
	if len(t.extra) == 0 {
		return nil
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(t.extra)) {
		body, err = sjson.SetRawBytes(body, path, []byte(t.extra[path]))
		if err != nil {
			return err
		}
	}
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Body = io.NopCloser(bytes.NewReader(body))
	request.ContentLength = int64(len(body))
	return nil
}

func (t *transport) read(response *http.Response) ([]byte, error) {
	if response.StatusCode >= http.StatusBadRequest {
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxBody)) // the status says enough without it
		return nil, readRefusal(response.StatusCode, body)
	}
	source := bufio.NewReader(response.Body)
	if t.join != nil && isStream(response.Header, source) {
		return t.join(readEvents(source))
	}
	body, err := io.ReadAll(limited(source, maxBody))
	if err != nil {
		return nil, readFailure(err)
	}
	if refused := lateRefusal(body); refused != nil {
		return nil, refused
	}
	return body, nil
}

// withWait gives a refusal the wait of the header Retry-After, unless its text names one.
func (t *transport) withWait(refused *refusal) error {
	refused.wait = cmp.Or(refused.wait, parseRetryAfter(t.header.Get("Retry-After")))
	return refused
}

// limited fails at the limit, where io.LimitReader would pass a part off as the whole.
func limited(source io.Reader, limit int64) io.ReadCloser {
	return http.MaxBytesReader(nil, io.NopCloser(source), limit)
}

func readFailure(err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok || errors.Is(err, bufio.ErrTooLong) {
		return errors.New("it is far longer than any reply")
	}
	return fmt.Errorf("%w (%w)", errBrokeOff, err)
}
