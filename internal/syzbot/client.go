// Package syzbot reads bugs from the public JSON API of a syzkaller dashboard.
package syzbot

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"golang.org/x/time/rate"

	"github.com/code-researcher/code-researcher/internal/fault"
)

const (
	apiVersion = 1
	// maxReply is above the largest reply that the dashboard's host can send uncompressed.
	maxReply       = 32 << 20
	requestTimeout = 2 * time.Minute
	// Waits after a 429 double from firstWait, so that all the retries together outlast two minutes.
	firstWait = 2 * time.Second
	retries   = 6
)

// limiter is shared by all clients, because the dashboard throttles by address.
var limiter = rate.NewLimiter(rate.Every(time.Second), 1)

// Client reads one dashboard, at one request a second.
type Client struct {
	base *url.URL
	http *retryablehttp.Client
}

// New returns a client of the dashboard that an address is on. It makes no request.
func New(address string) (*Client, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.User != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return nil, fault.Setup("a syzbot address is http or https, with no password; " +
			"give one such as https://syzkaller.appspot.com/upstream")
	}
	return &Client{base: &url.URL{Scheme: parsed.Scheme, Host: parsed.Host}, http: newHTTPClient()}, nil
}

// newHTTPClient returns a client that paces and retries its requests, and follows no redirect.
func newHTTPClient() *retryablehttp.Client {
	client := retryablehttp.NewClient()
	client.Logger = nil
	client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	client.RetryMax = retries
	client.RetryWaitMin = firstWait
	client.RetryWaitMax = requestTimeout
	client.Backoff = backOff
	client.HTTPClient.Transport = pacedTransport{next: client.HTTPClient.Transport}
	client.HTTPClient.Timeout = requestTimeout
	client.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client
}

// backOff waits long only when throttled: refused requests count against the window too.
func backOff(least, most time.Duration, attempt int, response *http.Response) time.Duration {
	if response == nil || response.StatusCode != http.StatusTooManyRequests {
		return 0
	}
	return min(most, retryablehttp.DefaultBackoff(least, most, attempt, response))
}

// pacedTransport holds back every request, retries included.
type pacedTransport struct{ next http.RoundTripper }

func (p pacedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := limiter.Wait(request.Context()); err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "code-researcher")
	return p.next.RoundTrip(request)
}

// resolve turns a link into a URL on the dashboard. Only its path and query count, so no reply can send us elsewhere.
func (c *Client) resolve(link string) (*url.URL, error) {
	parsed, err := url.Parse(html.UnescapeString(link))
	if err != nil {
		return nil, fmt.Errorf("syzbot gave a link that cannot be read: %w", err)
	}
	return c.base.ResolveReference(&url.URL{Path: parsed.Path, RawQuery: parsed.RawQuery}), nil
}

// Text fetches what a link names. An empty link gives an empty text.
func (c *Client) Text(ctx context.Context, link string) ([]byte, error) {
	if link == "" {
		return nil, nil
	}
	address, err := c.resolve(link)
	if err != nil {
		return nil, err
	}
	return c.get(ctx, address)
}

func (c *Client) get(ctx context.Context, address *url.URL) ([]byte, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("reach syzbot: %w", err)
	}
	defer response.Body.Close()
	status := response.StatusCode
	switch {
	case status == http.StatusNotFound || status == http.StatusBadRequest:
		return nil, fault.Setup("syzbot has nothing at %s (status %d); check the address", address, status)
	case status == http.StatusForbidden || status == http.StatusUnauthorized || status/100 == 3:
		return nil, fault.Setup("%s is restricted or has moved (status %d); "+
			"only public bugs can be read, at their final address", address, status)
	case status != http.StatusOK:
		return nil, fmt.Errorf("syzbot answers %s with status %d", address, status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if len(body) > maxReply { // a reply that is too large is not worth a retry, even if its end was lost
		return nil, fault.Setup("%s is over %d MiB; narrow the list, or skip the bug", address, maxReply>>20)
	}
	return body, err
}

// getJSON fetches the JSON form of a page, and decodes it into value.
func (c *Client) getJSON(ctx context.Context, page url.URL, value any) error {
	query := page.Query()
	query.Set("json", "1")
	page.RawQuery = query.Encode()
	body, err := c.get(ctx, &page)
	if err != nil {
		return err
	}
	var header struct{ Version int }
	if err := json.Unmarshal(body, &header); err != nil {
		return fault.Setup("%s does not answer in JSON; give the address of a syzbot bug or list", &page)
	}
	if header.Version != apiVersion {
		return fault.Setup("%s speaks version %d of syzbot's API, not %d; "+
			"check the address, or upgrade code-researcher", &page, header.Version, apiVersion)
	}
	return json.Unmarshal(body, value)
}
