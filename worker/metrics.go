package worker

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/uber-go/tally/v4"
	"github.com/uber-go/tally/v4/prometheus"
	"go.temporal.io/sdk/client"
	sdktally "go.temporal.io/sdk/contrib/tally"
	"go.uber.org/zap"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/worker/internal/embedded"
)

// serveMetrics offers the SDK's metrics at /metrics on an address, until the process ends.
func serveMetrics(ctx context.Context, address string, logger *zap.Logger) (client.MetricsHandler, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fault.Setup("cannot offer metrics: %v; give --metrics a free address, such as 127.0.0.1:9464", err)
	}
	reporter := prometheus.NewReporter(prometheus.Options{
		DefaultTimerType: prometheus.HistogramTimerType,
		// In seconds, from a search to a kernel's build.
		DefaultHistogramBuckets: []float64{0.01, 0.05, 0.25, 1, 5, 15, 60, 300, 900, 3600, 4 * 3600},
		OnRegisterError:         func(err error) { logger.Warn("a metric is left out", zap.Error(err)) },
	})
	scope, _ := tally.NewRootScope(tally.ScopeOptions{
		CachedReporter:  reporter,
		Separator:       prometheus.DefaultSeparator,
		SanitizeOptions: &sdktally.PrometheusSanitizeOptions,
	}, time.Second)
	pages := http.NewServeMux()
	pages.Handle("GET /metrics", reporter.HTTPHandler())
	server := &http.Server{Handler: pages, ReadHeaderTimeout: time.Minute}
	// On any other address it is meant to be reached by a name that we do not know.
	if bound, ok := listener.Addr().(*net.TCPAddr); ok && bound.IP.IsLoopback() {
		server.Handler = embedded.LoopbackOnly(pages)
	}
	go func() {
		err := server.Serve(listener)
		logger.Warn("the metrics stopped", zap.Error(err))
	}()
	return sdktally.NewMetricsHandler(sdktally.NewPrometheusNamingScope(scope)), nil
}
