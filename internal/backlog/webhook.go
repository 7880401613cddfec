package backlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/hashicorp/go-retryablehttp"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	webhookTimeout = 30 * time.Second
	webhookRetries = 2
)

// Webhook is the file that holds a webhook's URL. The URL is often a secret, so it stays in the
// state folder: out of the store, of workflow history, and of every error.
type Webhook string

// WebhookOf returns the webhook of a schedule or of a single night.
func WebhookOf(dir state.Dir, name string) Webhook { return Webhook(dir.Join(state.Webhooks, name)) }

// CheckWebhook refuses what cannot be posted to. An empty address is none.
func CheckWebhook(address string) error {
	if address == "" {
		return nil
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return fault.Setup("--webhook is not an http or https URL; give the whole address")
	}
	return nil
}

// Set keeps an address, or forgets it if it is empty.
func (w Webhook) Set(address string) error {
	if address == "" {
		return ignoreMissing(os.Remove(string(w)))
	}
	if err := os.MkdirAll(filepath.Dir(string(w)), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(string(w), []byte(address), 0o600)
}

// Post sends the digest, if there is an address. Its `text` is what chat services show.
func (w Webhook) Post(ctx context.Context, digest Digest) error {
	address, err := os.ReadFile(string(w))
	if err != nil {
		return ignoreMissing(err)
	}
	body, err := json.Marshal(struct {
		Text string `json:"text"`
		Digest
	}{chatText(digest), digest})
	if err != nil {
		return err
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, string(address), body)
	if err != nil {
		return errors.New("its address cannot be read")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := newWebhookClient().Do(request)
	if err != nil {
		return errors.New("it could not be reached") // the cause would name the address
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	return nil
}

// chatMarkup disarms what chat services read as mentions, links and the end of a code span.
var chatMarkup = strings.NewReplacer("`", "'", "<", "‹", ">", "›", "@", "＠")

// chatText adds to the summary of a paused night its cause, which may quote a provider.
func chatText(digest Digest) string {
	line := "Code Researcher, " + digest.Name + ": " + digest.Summary
	if digest.Pause == nil {
		return line
	}
	return line + " The cause: `" + chatMarkup.Replace(text.Line(digest.Pause.Reason, maxProse)) + "`"
}

func newWebhookClient() *retryablehttp.Client {
	client := retryablehttp.NewClient()
	client.Logger = nil
	client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	client.RetryMax = webhookRetries
	client.RetryWaitMax = 2 * time.Second
	// The default back-off obeys Retry-After, which could hold up the night.
	client.Backoff = retryablehttp.LinearJitterBackoff
	client.HTTPClient.Timeout = webhookTimeout
	client.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
