// Package embedded runs the real Temporal server and its web UI in this process, on SQLite and
// loopback. Only this package imports them, since they take minutes to compile.
package embedded

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/membership/static"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/schema/sqlite"
	"go.temporal.io/server/temporal"
	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/code-researcher/code-researcher/internal/state"
)

// Namespace is the only one that the server has.
const Namespace = "default"

const (
	loopback    = "127.0.0.1"
	clusterName = "active"
	// The server has no setting for keeping histories for ever.
	retention = 50 * 365 * 24 * time.Hour
	// database is named after the server's release, whose schema it has. The server neither checks
	// nor migrates a schema, so an upgrade that changes it must migrate this folder.
	database = "database-1.32"
)

// tuning brings an activity's overhead from about 50 ms to 10, and keeps every connection on loopback.
var tuning = dynamicconfig.StaticClient{
	dynamicconfig.TransferProcessorMaxPollRPS.Key():         1000,
	dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
	dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
	dynamicconfig.EnableServerVersionCheck.Key():            false,
	// The defaults are for a large cluster, and would keep every workflow of a night in memory.
	dynamicconfig.HistoryCacheHostLevelMaxSize.Key():     2000,
	dynamicconfig.EventsHostLevelCacheMaxSizeBytes.Key(): 16 << 20,
}

// allocateBallast keeps a block that is never touched, and so takes no memory itself. The server makes much
// garbage on a small heap. The block has it collected a third as often, at a fixed price however large an index
// makes the heap.
var allocateBallast = sync.OnceValue(func() []byte { return make([]byte, 128<<20) })

// start starts the server, which runs until the process ends, and returns its address.
func start(ctx context.Context, dir string, keywords []string, logger *zap.Logger) (string, error) {
	allocateBallast()
	// The database is made under another name and then renamed, so a kill cannot leave half of one.
	folder := filepath.Join(dir, database)
	if err := state.MakeOnce(ctx, folder, func(draft string) error { return create(draft, keywords) }); err != nil {
		return "", fmt.Errorf("create Temporal's database: %w", err)
	}
	ports, err := freePorts(len(temporal.DefaultServices))
	if err != nil {
		return "", err
	}
	services := map[string]config.Service{}
	hosts := map[primitives.ServiceName]static.Hosts{}
	for i, name := range temporal.DefaultServices {
		services[name] = config.Service{RPC: config.RPC{GRPCPort: ports[i], BindOnIP: loopback}}
		hosts[primitives.ServiceName(name)] = static.SingleLocalHost(address(ports[i]))
	}
	frontend := address(services[string(primitives.FrontendService)].RPC.GRPCPort)
	if err := startServices(serverConfig(folder, frontend, services), hosts, logger); err != nil {
		return "", fmt.Errorf("start Temporal on %s: %w", folder, err)
	}
	return frontend, nil
}

func serverConfig(folder, frontend string, services map[string]config.Service) *config.Config {
	sql := sqlConfig(folder)
	// A power cut may undo the last transactions, and never damages the file. Their work is done again from
	// stored replies.
	sql.ConnectAttributes["journal_mode"] = "wal"
	sql.ConnectAttributes["synchronous"] = "normal"
	return &config.Config{
		Global: config.Global{Membership: config.Membership{BroadcastAddress: loopback}},
		Persistence: config.Persistence{
			DefaultStore:     sqliteplugin.PluginName,
			VisibilityStore:  sqliteplugin.PluginName,
			NumHistoryShards: 1,
			DataStores:       map[string]config.DataStore{sqliteplugin.PluginName: {SQL: sql}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		Services:            services,
		PublicClient:        config.PublicClient{HostPort: frontend},
	}
}

func sqlConfig(folder string) *config.SQL {
	// The server puts the name into a URI as it is, where a # or a ? would cut it short.
	file := url.URL{Path: filepath.Join(folder, "temporal.db")}
	return &config.SQL{
		PluginName:        sqliteplugin.PluginName,
		DatabaseName:      file.EscapedPath(),
		ConnectAttributes: map[string]string{"mode": "rwc"},
	}
}

func create(folder string, keywords []string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	attributes := map[string]enumspb.IndexedValueType{}
	for _, keyword := range keywords {
		attributes[keyword] = enumspb.INDEXED_VALUE_TYPE_KEYWORD
	}
	namespace, err := sqlite.NewNamespaceConfig(clusterName, Namespace, false, attributes)
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = durationpb.New(retention)
	if err := sqlite.SetupSchema(sqlConfig(folder)); err != nil {
		return err
	}
	return sqlite.CreateNamespaces(sqlConfig(folder), namespace)
}
