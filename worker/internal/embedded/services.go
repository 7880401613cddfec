package embedded

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"go.temporal.io/server/common"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
	"go.uber.org/fx"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	// joinTime lifts the limit of 15 seconds on the start of all services: the server allows them twice the time
	// for joining a cluster. With static hosts, that setting has no other use.
	joinTime = 365 * 24 * time.Hour
	// namespaceTime is the server's fixed limit on preparing its own namespace, which precedes all services.
	namespaceTime  = 30 * time.Second
	namespaceError = "unable to initialize system namespace"
)

// startServices waits for as long as the machine needs. If it fails, no service is left running.
func startServices(settings *config.Config, hosts map[primitives.ServiceName]static.Hosts, logger *zap.Logger) error {
	settings.Global.Membership.MaxJoinDuration = joinTime
	logger = logger.WithOptions(zap.IncreaseLevel(zap.WarnLevel), zap.WithFatalHook(exitUnlessSlow{}))
	noClaims := func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() }
	var services *temporal.ServerImpl
	server, err := temporal.NewServerFx(
		fx.Options(temporal.TopLevelModule, fx.Populate(&services)),
		temporal.WithConfig(settings),
		temporal.ForServices(temporal.DefaultServices),
		temporal.WithStaticHosts(hosts),
		temporal.WithDynamicConfigClient(tuning),
		temporal.WithLogger(log.NewZapLogger(logger)),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithClaimMapper(noClaims),
	)
	if err != nil {
		return err
	}
	for {
		began := time.Now()
		err := server.Start()
		if err == nil {
			return nil
		}
		// The database's errors have lost their type by here.
		wasSlow := strings.Contains(err.Error(), namespaceError) && time.Since(began) >= namespaceTime
		if !wasSlow {
			// The server's own Stop does nothing after a start that failed.
			return errors.Join(err, services.Stop(context.Background()))
		}
	}
}

// housekeepingFailures are what the server says when one of its housekeepers cannot start, as it cannot if a call
// takes ten seconds. Runs and schedules work without them, and the next server starts them again.
var housekeepingFailures = []string{
	"error starting scanner", "error starting parentclosepolicy processor", "Unable to start worker",
}

// exitUnlessSlow ends the process after a fatal entry in the log, as zap does, unless a housekeeper timed out.
type exitUnlessSlow struct{}

func (exitUnlessSlow) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	isTimeout := func(field zapcore.Field) bool {
		err, ok := field.Interface.(error)
		return ok && common.IsContextDeadlineExceededErr(err)
	}
	if !slices.Contains(housekeepingFailures, entry.Message) || !slices.ContainsFunc(fields, isTimeout) {
		os.Exit(1)
	}
}
