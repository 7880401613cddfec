package mcpserver

import (
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/internal/ticker"
)

// progressInterval is well within the minute after which clients give up on a silent call.
const progressInterval = 2 * time.Second

// progress tells a client what one call is doing.
type progress struct {
	request *mcp.CallToolRequest
	mu      sync.Mutex
	message string
	sent    int
}

// report sends a message now. It is repeated at every interval until another replaces it.
func (p *progress) report(ctx context.Context, message string) {
	p.setMessage(message)
	p.send(ctx)
}

// setMessage chooses what the next notification says.
func (p *progress) setMessage(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.message = text.Line(message, 300)
}

// send notifies a client that has asked for progress. The number is a count of notifications,
// since it must always rise and no total is known.
func (p *progress) send(ctx context.Context) {
	token := p.request.Params.GetProgressToken()
	if token == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sent++
	// The error needs no handling: a client that has gone also cancels the call.
	_ = p.request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
		ProgressToken: token,
		Progress:      float64(p.sent),
		Message:       p.message,
	})
}

// startProgress sends a notification at every interval. None is sent after stop has returned.
func startProgress(ctx context.Context, request *mcp.CallToolRequest) (p *progress, stop func()) {
	p = &progress{request: request, message: "Working."}
	return p, ticker.Start(progressInterval, func() { p.send(ctx) })
}
