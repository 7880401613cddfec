package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/worker/internal/embedded"
	"github.com/code-researcher/code-researcher/worker/internal/inspect"
	"github.com/code-researcher/code-researcher/workflows"
)

// dialTimeout ends one try at reaching the embedded server. Another try follows.
const dialTimeout = time.Minute

// Connection is a client of Temporal.
type Connection struct {
	Client client.Client
	// Searchable says that the namespace has our search attributes.
	Searchable bool
	server     *embedded.Server
	dir        state.Dir
}

// Cluster returns the address of the outside cluster that the environment names, if it names one.
func Cluster() string { return os.Getenv("TEMPORAL_ADDRESS") }

// Connect reaches the outside cluster, or else the state folder's embedded server, which it starts
// if no process has. That server then runs until this process ends, and later calls share it. While
// ctx lasts, this process takes over from a server that goes. lost is called if it cannot.
// On a busy machine, Connect waits for the embedded server for as long as ctx lasts.
func Connect(ctx context.Context, dir state.Dir, logger *zap.Logger, lost func(error)) (*Connection, error) {
	return Dialer{}.Connect(ctx, dir, logger, lost)
}

// Dialer holds the choices that Connect leaves out.
type Dialer struct {
	// Metrics, if set, is the address on which the SDK's metrics are offered to Prometheus.
	Metrics string
}

// Connect is the package's Connect, with the dialer's choices.
func (d Dialer) Connect(ctx context.Context, dir state.Dir, logger *zap.Logger, lost func(error)) (*Connection, error) {
	metrics := client.MetricsNopHandler
	if d.Metrics != "" {
		var err error
		metrics, err = serveMetrics(ctx, d.Metrics, logger)
		if err != nil {
			return nil, err
		}
	}
	if Cluster() != "" {
		return connectOutside(ctx, dir, logger, metrics)
	}
	server := &embedded.Server{
		Dir: dir.Join(state.Temporal), Store: dir.Join(state.Store),
		Keywords: workflows.SearchAttributes(), Logger: logger,
	}
	// The wait for another process's server ends if that process goes, and this one cannot take over.
	waiting, stopWaiting := context.WithCancelCause(ctx)
	defer stopWaiting(nil)
	err := join(ctx, server, func(err error) {
		stopWaiting(err)
		lost(err)
	})
	if err != nil {
		return nil, err
	}
	options := embeddedOptions(server)
	options.Logger = sdkLogger(logger)
	options.MetricsHandler = metrics
	connection := &Connection{Searchable: true, server: server, dir: dir}
	connection.Client, err = patiently(waiting, connection, func() (client.Client, error) {
		return client.DialContext(waiting, options)
	})
	if err != nil {
		return nil, fmt.Errorf("reach the embedded Temporal server: %w; see %s", err, dir.Log())
	}
	return connection, nil
}

// join stops waiting when ctx ends. A server that is starting cannot be stopped, so it goes on and keeps its lock,
// and a later call finds it.
func join(ctx context.Context, server *embedded.Server, lost func(error)) error {
	joined := make(chan error, 1)
	go func() { joined <- server.Join(ctx, lost) }()
	select {
	case err := <-joined:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// embeddedOptions make a client that finds the server again, and quickly, when another process takes it over.
func embeddedOptions(server *embedded.Server) client.Options {
	reconnect := grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1, MaxDelay: time.Second},
		MinConnectTimeout: dialTimeout,
	}
	return client.Options{
		HostPort:  "passthrough:///embedded",
		Namespace: embedded.Namespace,
		// Only this server has the pages that the links lead to.
		Interceptors: []interceptor.ClientInterceptor{&inspect.Linker{}},
		ConnectionOptions: client.ConnectionOptions{
			GetSystemInfoTimeout: dialTimeout,
			DialOptions: []grpc.DialOption{
				grpc.WithContextDialer(server.Dial),
				grpc.WithConnectParams(reconnect),
			},
		},
	}
}

// patiently repeats a call, which must be safe to repeat, while the embedded server is slow or between two processes.
// The SDK gives a call ten seconds, which a busy machine may need. An outside cluster gets only one try.
func patiently[T any](ctx context.Context, connection *Connection, call func() (T, error)) (T, error) {
	for {
		result, err := call()
		if err != nil && ctx.Err() != nil {
			return result, context.Cause(ctx)
		}
		if connection.server == nil || !isUnanswered(err) {
			return result, err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func isUnanswered(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.As(err, new(*serviceerror.DeadlineExceeded)) ||
		errors.As(err, new(*serviceerror.Unavailable)) || errors.As(err, new(*serviceerror.Canceled))
}

func connectOutside(
	ctx context.Context, dir state.Dir, logger *zap.Logger, metrics client.MetricsHandler,
) (*Connection, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fault.Setup("Temporal's settings cannot be read: %v; correct the TEMPORAL_ variables", err)
	}
	options.Logger = sdkLogger(logger)
	options.MetricsHandler = metrics
	sdkClient, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("reach Temporal at %s: %w; check TEMPORAL_ADDRESS and the settings for TLS "+
			"and the API key, or unset it to use the embedded server", Cluster(), err)
	}
	err = registerAttributes(ctx, sdkClient.OperatorService(), cmp.Or(options.Namespace, client.DefaultNamespace))
	if err != nil {
		logger.Warn("runs will have no search attributes", zap.Error(err))
	}
	return &Connection{Client: sdkClient, Searchable: err == nil, dir: dir}, nil
}

// registerAttributes fails where our credentials are not an operator's.
func registerAttributes(ctx context.Context, operator operatorservice.OperatorServiceClient, namespace string) error {
	known, err := operator.ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: namespace})
	if err != nil {
		return err
	}
	missing := map[string]enumspb.IndexedValueType{}
	for _, name := range workflows.SearchAttributes() {
		kind, exists := known.GetCustomAttributes()[name]
		if !exists {
			missing[name] = enumspb.INDEXED_VALUE_TYPE_KEYWORD
		} else if kind != enumspb.INDEXED_VALUE_TYPE_KEYWORD {
			return errors.New("the namespace has another kind of attribute named " + name)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	request := &operatorservice.AddSearchAttributesRequest{Namespace: namespace, SearchAttributes: missing}
	_, err = operator.AddSearchAttributes(ctx, request)
	return err
}

// UI returns the address of a run's page in the embedded web UI, or of the list of runs for an empty id.
// An outside cluster's is not known.
func (c *Connection) UI(run string) string {
	if c.server == nil {
		return ""
	}
	page, _ := url.JoinPath(c.server.UI(), "namespaces", embedded.Namespace, "workflows", run) // the base is our own
	return page
}

// sdkLogger lets the SDK log to zap. Its errors are about the work, so our own stack would only be noise.
func sdkLogger(logger *zap.Logger) log.Logger {
	handler := zapslog.NewHandler(logger.Core(), zapslog.AddStacktraceAt(slog.LevelError+1))
	return log.NewStructuredLogger(slog.New(handler))
}
