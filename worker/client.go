// Package worker runs repairs, nights and evaluations on Temporal, embedded or outside.
//
// Most programs need only a [Client]. A [Connection] is the layer beneath it, for a program that manages
// Temporal's workers and workflows itself.
package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/state"
)

// slowStart is how long Temporal may take to answer before the user is told.
const slowStart = 5 * time.Second

var errClosed = errors.New("the client has been closed")

// Options holds a client's choices. The zero value makes a silent client that asks the environment's model.
//
// The callbacks may be called from several goroutines at once. They must return promptly, and must not call
// the client's methods.
type Options struct {
	// Model is the endpoint for runs whose settings name no model profile. If it is zero, OPENAI_BASE_URL and
	// OPENAI_API_KEY are used, or else ANTHROPIC_API_KEY.
	Model Endpoint
	// Metrics, if set, is the address on which Temporal's metrics are offered to Prometheus until the process
	// ends. Only one client in a process can offer them.
	Metrics string

	// OnStep gets each finished step of the runs that the client works on or waits for, and notices of
	// progress.
	OnStep func(Run, Step)
	// OnNotice gets lines of progress, written for people.
	OnNotice func(message string)
	// OnWarning gets trouble that does not stop the work.
	OnWarning func(message string)
}

// Client starts, waits for, resumes and cancels runs. It prints nothing, and is safe for concurrent use.
//
// It connects to Temporal when a method first needs to. That is the cluster which TEMPORAL_ADDRESS names, or else
// the state folder's embedded server. The embedded server is started once and cannot be stopped: it serves all
// clients of that folder, in this process and in others, until this process ends. Each further state folder
// costs another server, so a long-lived program should keep to one.
type Client struct {
	state   config.State
	options Options

	// lifetime ends when the client is closed, or when the embedded server is lost for good.
	lifetime context.Context
	end      context.CancelCauseFunc

	// dialling is held while the connection is being made or closed.
	dialling   sync.Mutex
	connection atomic.Pointer[Connection]

	// mu guards executions, and keeps busy from growing once Close has begun.
	mu sync.Mutex
	// busy counts the work that Close must wait for.
	busy sync.WaitGroup
	// executions holds, by the id of its run, the latest execution whose end has not been collected.
	executions map[string]*execution
}

// NewClient returns a client of a state, which must stay open until the client has been closed.
func NewClient(opened config.State, options Options) *Client {
	c := &Client{state: opened, options: options, executions: map[string]*execution{}}
	c.lifetime, c.end = context.WithCancelCause(context.Background())
	return c
}

// Close interrupts the client's work, and waits a few seconds for it to stop. Another client can resume it.
func (c *Client) Close() {
	c.mu.Lock()
	c.end(errClosed)
	c.mu.Unlock()
	c.busy.Wait()

	c.dialling.Lock()
	defer c.dialling.Unlock()
	if connection := c.connection.Swap(nil); connection != nil {
		connection.Client.Close()
	}
}

// Ping connects to Temporal, and checks that it answers.
func (c *Client) Ping(ctx context.Context) error {
	connection, err := c.connect(ctx)
	if err != nil {
		return err
	}
	// Unlike a health check, this needs the namespace and the right to use it.
	_, err = connection.Client.DescribeTaskQueue(ctx, "doctor", enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	return err
}

// UI returns the address of a run's page in the embedded web UI. It is empty for an outside cluster, and
// for a client that has not had to connect.
func (c *Client) UI(id string) string {
	connection := c.connection.Load()
	if connection == nil {
		return ""
	}
	return connection.UI(id)
}

// track returns a context that also ends with the client. Close waits until release has been called.
func (c *Client) track(ctx context.Context) (_ context.Context, release func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := context.Cause(c.lifetime); err != nil {
		return nil, nil, err
	}
	c.busy.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	unlink := context.AfterFunc(c.lifetime, func() { cancel(context.Cause(c.lifetime)) })
	return ctx, func() {
		unlink()
		cancel(nil)
		c.busy.Done()
	}, nil
}

// connect returns the client's connection, which the first successful call makes.
func (c *Client) connect(ctx context.Context) (*Connection, error) {
	c.dialling.Lock()
	defer c.dialling.Unlock()
	if err := context.Cause(c.lifetime); err != nil {
		return nil, err
	}
	if connection := c.connection.Load(); connection != nil {
		return connection, nil
	}
	logger, err := openLog(c.state.Dir)
	if err != nil {
		return nil, err
	}
	slow := time.AfterFunc(slowStart, func() { c.noticef("Waiting for Temporal. The machine may be busy.") })
	defer slow.Stop()
	// ctx may cut the dialling short, but the connection must outlive it, to take over a server that goes.
	connected, abandon := context.WithCancel(c.lifetime)
	unlink := context.AfterFunc(ctx, abandon)
	connection, err := Dialer{Metrics: c.options.Metrics}.Connect(connected, c.state.Dir, logger, c.end)
	abandoned := !unlink()
	if err != nil {
		abandon()
		return nil, err
	}
	if abandoned {
		connection.Client.Close()
		return nil, context.Cause(ctx)
	}
	c.connection.Store(connection)
	return connection, nil
}

// openLog leaves the closing of its file to the garbage collector, since an embedded server outlives its client.
func openLog(dir state.Dir) (*zap.Logger, error) {
	file, err := os.OpenFile(dir.Log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	core := zapcore.NewCore(zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig()), file, zap.InfoLevel)
	return zap.New(core).With(zap.Int("pid", os.Getpid())), nil
}

func (c *Client) noticef(format string, args ...any) {
	if c.options.OnNotice != nil {
		c.options.OnNotice(fmt.Sprintf(format, args...))
	}
}

func (c *Client) warnf(format string, args ...any) {
	if c.options.OnWarning != nil {
		c.options.OnWarning(fmt.Sprintf(format, args...))
	}
}
