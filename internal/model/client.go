package model

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
)

// api is one way of talking to a server. It fails with what transport.Do returns, or with a refusal of its own.
type api interface {
	// send makes one request, leaving out what the quirks rule out.
	send(ctx context.Context, request Request, q quirks) (answer, error)
	listModels(ctx context.Context) ([]string, error)
}

// Client is the model at one endpoint. It also keeps the clients of the profiles that runs have named.
type Client struct {
	api  api
	key  apiKey
	host string
	// addressSetting is how a message names the place where the address is set.
	addressSetting string

	// hasAnswered says that a call has found the API at its path, so that a later status 404 is an outage.
	hasAnswered atomic.Bool
	// listed is the latest list of the endpoint's models.
	listed atomic.Pointer[[]string]
	// confirmed holds the names that Check has passed.
	confirmed sync.Map
	// quirks maps a model's name to its quirks.
	quirks sync.Map
	// named holds a *Client for each name that Named was given.
	named sync.Map
}

// Complete makes one model call. A request that is refused for its parameters is adjusted and sent again.
func (c *Client) Complete(ctx context.Context, request Request) (Reply, error) {
	if _, needsLimit := c.api.(anthropicAPI); needsLimit {
		request.MaxOutput = cmp.Or(request.MaxOutput, defaultMaxOutput)
	}
	stored, _ := c.quirks.Load(request.Model)
	known, _ := stored.(quirks) // a model that is new to us has none
	got, learned, err := c.send(ctx, request, known)
	if _, message := refusalDetails(err); outputUsedUp.MatchString(message) {
		// This comes as a refusal, but the model did the work and it is billed.
		return thinkingOnlyReply(request, learned.outputLimit(request)), nil
	}
	if err != nil {
		return Reply{}, c.sort(ctx, request.Model, err)
	}
	reply := got.reply(request, c.key)
	if got.usage.Prompt == 0 {
		learned.noStream = true // some servers count tokens only when they do not stream
	}
	if learned != known {
		c.quirks.Store(request.Model, learned)
	}
	reply.warnOfLosses(request, known, learned)
	return reply, nil
}

// send repeats a request until no adjustment can help, and returns the last answer with the quirks
// that it was sent under. Each round gives up a parameter or halves a limit, so there are few.
func (c *Client) send(ctx context.Context, request Request, q quirks) (answer, quirks, error) {
	for {
		got, err := c.api.send(ctx, request, q)
		if isProperAnswer(err) {
			c.hasAnswered.Store(true)
		}
		status, message := refusalDetails(err)
		if status == 0 || policyCure(message) != "" {
			return got, q, err
		}
		if adjusted := q.adjust(request, status, message); adjusted != q {
			q = adjusted
			continue
		}
		limit := q.outputLimit(request)
		if !tooLong.MatchString(message) || limit <= minOutputLimit {
			return got, q, err
		}
		// vLLM and others count the whole output limit against the context, or against a rate.
		// That depends on the prompt, so it is not kept as a quirk.
		request.MaxOutput = limit / 2
	}
}

// isProperAnswer reports whether a call's outcome shows that a model's API is at the address.
// A server may turn away a key, or a path, before it looks for the API.
func isProperAnswer(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		return err == nil
	}
	return refused.isFromAPI && refused.status != http.StatusNotFound && refused.status != http.StatusUnauthorized
}

// Named returns the client of another endpoint, and keeps it under the name. It calls find only if it has none yet.
func (c *Client) Named(name string, find func() (Endpoint, error)) (*Client, error) {
	if client, ok := c.named.Load(name); ok {
		return client.(*Client), nil
	}
	endpoint, err := find()
	if err != nil {
		return nil, err
	}
	client, err := New(endpoint)
	if err != nil {
		return nil, err
	}
	c.named.Store(name, client)
	return client, nil
}
