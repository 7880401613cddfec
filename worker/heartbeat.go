package worker

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// Each heartbeat is a write to the server's database, so they slow down as an activity goes on.
// The time between two is also how long a cancelled activity may keep working.
const (
	firstHeartbeat   = time.Second
	slowestHeartbeat = 4 * time.Second
)

var errWorkerStopped = errors.New("the worker was stopped")

// counts is what the attempts at one activity pass on to each other, in the details of their heartbeats.
type counts struct {
	// failures counts the attempts that failed, but for those that met an outage.
	failures int
	outage   outage
}

// outage is the zero value until an attempt meets one.
type outage struct {
	runs.Wait
	// Tries counts the attempts that met it, and Last is when the latest of them did.
	Tries int       `json:"tries,omitempty"`
	Last  time.Time `json:"last,omitzero"`
	// Attempts also counts those that came too early to try.
	Attempts int `json:"attempts,omitempty"`
}

func readCounts(ctx context.Context) (c counts, err error) {
	if activity.HasHeartbeatDetails(ctx) {
		err = activity.GetHeartbeatDetails(ctx, &c.failures, &c.outage)
	}
	return c, err
}

func (c counts) save(ctx context.Context) { activity.RecordHeartbeat(ctx, c.failures, c.outage) }

// heartbeat calls the server itself. The SDK's own heartbeats would cancel the work whenever the
// server is away for a moment, as it is while another process takes over the embedded one.
func heartbeat(ctx context.Context, c counts, stop context.CancelCauseFunc) {
	for wait := firstHeartbeat; ; wait = min(wait*5/4, slowestHeartbeat) {
		select {
		case <-ctx.Done():
			return
		case <-activity.GetWorkerStopChannel(ctx):
			stop(errWorkerStopped)
		case <-time.After(wait):
			token := activity.GetInfo(ctx).TaskToken
			err := activity.GetClient(ctx).RecordActivityHeartbeat(ctx, token, c.failures, c.outage)
			if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
				stop(errWorkerStopped)
			} else if temporal.IsCanceledError(err) {
				stop(err)
			}
		}
	}
}
