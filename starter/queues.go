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
	file, err := os.OpenFile(a.state.Log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, nil, err
	}
	logger := zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig()), file, zap.InfoLevel))
	ctx, lost := context.WithCancelCause(ctx)
	connection, err := worker.Connect(ctx, a.state, logger.With(zap.Int("pid", os.Getpid())), lost)
	return ctx, connection, err
}

// work polls a pair of queues until stop is called, unless another process of this machine has claimed them.
func (a *app) work(connection *worker.Connection, queues worker.Queues, asked *model.Client) (stop func(), claimed bool, err error) {
	// It waits a little, because attended holds the lock for a moment.
	ctx, cancel := context.WithTimeout(context.Background(), 5*refresh)
	defer cancel()
	claim, err := state.Lock(ctx, a.state.Join("locks", string(queues)))
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, false, nil
	} else if err != nil {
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

// attended reports whether a process of this machine has claimed a pair of queues.
func (a *app) attended(queues worker.Queues) bool {
	lock := flock.New(a.state.Join("locks", string(queues)+".lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
