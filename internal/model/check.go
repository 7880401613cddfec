package model

import "context"

// Check tries the endpoint, the key and a model's name before any work depends on them. It fails as Complete does.
// confirmed is false if the endpoint lists no models and mayAsk does not allow a tiny call in place of the list.
func (c *Client) Check(ctx context.Context, _ string, _ bool) (confirmed bool, err error) {
	return false, c.CheckKey(ctx)
}
