package model

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
)

const (
	// listTimeout keeps a server that never answers for its list from holding up the work.
	listTimeout = time.Minute
	// fewTokens is enough for a trial call. A reply that it cuts short is still an answer.
	fewTokens = 32
)

// Check tries the endpoint, the key and a model's name before any work depends on them. It fails as Complete does.
// confirmed is false if the endpoint lists no models and mayAsk does not allow a tiny call in place of the list.
func (c *Client) Check(ctx context.Context, name string, mayAsk bool) (confirmed bool, err error) {
	if _, ok := c.confirmed.Load(name); ok {
		return true, nil
	}
	names, err := c.list(ctx)
	if err != nil {
		return false, err
	}
	if slices.Contains(names, name) {
		c.confirmed.Store(name, true)
		return true, nil
	}
	if len(names) == 0 && !mayAsk {
		return false, nil
	}
	// A list leaves out aliases and deployments, so only a call can tell that a name is wrong.
	err = c.Try(ctx, name)
	return err == nil, err
}

// Try asks a model for one word. Unlike the list of models, that also shows whether the account has credit.
func (c *Client) Try(ctx context.Context, name string) error {
	prompt := []Message{{Role: User, Content: "Reply with the word OK."}}
	_, err := c.Complete(ctx, Request{Model: name, MaxOutput: fewTokens, Messages: prompt})
	if err == nil {
		c.confirmed.Store(name, true)
	}
	return err
}

// list returns the endpoint's models, or none if it has no list for us. It fails only as a call would fail too.
func (c *Client) list(ctx context.Context) ([]string, error) {
	listCtx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	names, err := c.api.listModels(listCtx)
	if len(names) > 0 {
		c.listed.Store(&names)
		return names, nil
	}
	isUnreachable := errors.Is(err, errNoConnection) && listCtx.Err() == nil
	if isUnreachable || isKeyRejected(err) || (err != nil && ctx.Err() != nil) {
		return nil, c.sort(ctx, "", err)
	}
	return nil, nil
}

// isKeyRejected also knows Gemini's way of saying so, under status 400.
func isKeyRejected(err error) bool {
	status, message := refusalDetails(err)
	return status == http.StatusUnauthorized || (status == http.StatusBadRequest && badKey.MatchString(message))
}
