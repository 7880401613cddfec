package starter

import (
	"context"
	"errors"
	"os"

	"github.com/gofrs/flock"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/worker"
)

// dial connects to Temporal. The context that it returns ends if the server is lost for good.
func (a *app) dial(ctx context.Context) (context.Context, *worker.Connection, error) {
	return a.dialWith(ctx, worker.Dialer{})
}

func (a *app) dialWith(ctx context.Context, dialer worker.Dialer) (context.Context, *worker.Connection, error) {
	file, err := os.OpenFile(a.state.Log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, nil, err
	}
	logger := zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig()), file, zap.InfoLevel))
	ctx, lost := context.WithCancelCause(ctx)
	connection, err := dialer.Connect(ctx, a.state, logger.With(zap.Int("pid", os.Getpid())), lost)
	return ctx, connection, err
}

// claim takes a set of queues for this process. It returns nil if another process of this machine has them.
func (a *app) claim(queues worker.Queues) (*flock.Flock, error) {
	// It waits a little, because attended holds the lock for a moment.
	ctx, cancel := context.WithTimeout(context.Background(), 5*refresh)
	defer cancel()
	claim, err := state.Lock(ctx, a.state.Join(state.Locks, string(queues)))
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, nil
	}
	return claim, err
}

// work polls a set of queues until stop is called, unless another process of this machine has claimed them.
func (a *app) work(connection *worker.Connection, queues worker.Queues, asked *model.Client) (stop func(), claimed bool, err error) {
	claim, err := a.claim(queues)
	if claim == nil || err != nil {
		return nil, false, err
	}
	with, release := activities.New(a.state, a.blobs, asked)
	stopWorkers, err := connection.Work(queues, with)
	return func() {
		stopWorkers()
		release()
		_ = claim.Close() // the process is ending, which frees it too
	}, true, err
}

// attended reports whether a process of this machine works on a set of queues. It needs no server, and knows of no other machine.
func (a *app) attended(queues worker.Queues) bool {
	name, try := string(queues), (*flock.Flock).TryRLock
	if queues == worker.Served {
		name, try = shiftLock, (*flock.Flock).TryLock
	}
	lock := flock.New(a.state.Join(state.Locks, name+".lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := try(lock)
	return err == nil && !free
}
