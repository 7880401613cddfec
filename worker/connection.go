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
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/worker/internal/embedded"
	"github.com/code-researcher/code-researcher/workflows"
)

// startTimeout allows for another process that is creating the database on a busy machine.
const startTimeout = time.Minute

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
	server := &embedded.Server{Dir: dir.Join(state.Temporal), Keywords: workflows.SearchAttributes(), Logger: logger}
	if err := server.Join(ctx, lost); err != nil {
		return nil, err
	}
	options := embeddedOptions(server)
	options.Logger = sdkLogger(logger)
	options.MetricsHandler = metrics
	sdkClient, err := redial(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("reach the embedded Temporal server: %w; see %s", err, dir.Log())
	}
	return &Connection{Client: sdkClient, Searchable: true, server: server, dir: dir}, nil
}

// embeddedOptions make a client that finds the server again, and quickly, when another process takes it over.
func embeddedOptions(server *embedded.Server) client.Options {
	reconnect := grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1, MaxDelay: time.Second},
		MinConnectTimeout: startTimeout,
	}
	return client.Options{
		HostPort:  "passthrough:///embedded",
		Namespace: embedded.Namespace,
		ConnectionOptions: client.ConnectionOptions{
			GetSystemInfoTimeout: startTimeout,
			DialOptions: []grpc.DialOption{
				grpc.WithContextDialer(server.Dial),
				grpc.WithConnectParams(reconnect),
			},
		},
	}
}

// redial outlasts a server that dies while it is being dialled, since another process then takes over.
func redial(ctx context.Context, options client.Options) (client.Client, error) {
	deadline := time.Now().Add(startTimeout)
	for {
		sdkClient, err := client.DialContext(ctx, options)
		if err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return sdkClient, err
		}
		time.Sleep(100 * time.Millisecond)
	}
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
