package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	uiserver "github.com/temporalio/ui-server/v2/server"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	uioptions "github.com/temporalio/ui-server/v2/server/server_options"
	"go.uber.org/zap"

	"github.com/code-researcher/code-researcher/internal/state"
)

const poll = 100 * time.Millisecond

// held keeps a server's lock from being collected, and so released, before the process ends.
var held *flock.Flock

// Server is the server of one state folder, whichever process runs it at the moment.
//
// Two servers on one database would run each other's tasks. So the process that holds a file lock
// serves and writes down its address, and the others connect to it and wait for the lock.
type Server struct {
	Dir string
	// Keywords are the search attributes of a new database.
	Keywords []string
	Logger   *zap.Logger
}

type addresses struct {
	Frontend string `json:"frontend"`
	UI       string `json:"ui"`
}

// Join makes sure that some process serves, for as long as ctx lasts. If this process becomes the
// server it stays so until it ends, which the database takes as well as it takes a kill.
// lost is called if a later takeover fails.
func (s Server) Join(ctx context.Context, lost func(error)) error {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	if err := state.CheckDisk(s.Dir); err != nil {
		return err // a server that cannot write would end the process, or keep it waiting, without a word
	}
	lock := flock.New(filepath.Join(s.Dir, "server.lock"))
	if first, err := lock.TryLock(); err != nil {
		return err
	} else if first {
		return s.serve(ctx, lock)
	}
	go func() {
		if _, err := lock.TryLockContext(ctx, poll); err == nil {
			if err := s.serve(ctx, lock); err != nil {
				lost(err)
			}
		}
	}()
	return nil
}

func (s Server) serve(ctx context.Context, lock *flock.Flock) error {
	held = lock
	if err := os.Remove(s.addressFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	frontend, err := start(ctx, s.Dir, s.Keywords, s.Logger)
	if err != nil {
		return errors.Join(err, held.Close())
	}
	port, err := s.uiPort()
	if err != nil {
		return err
	}
	ui := uiserver.NewServer(uioptions.WithConfigProvider(&uiconfig.Config{
		Host: loopback, Port: port, TemporalGRPCAddress: frontend, EnableUI: true, DefaultNamespace: Namespace,
		// It has no login and takes any Host header, so it only shows.
		DisableWriteActions: true, DisableNewsFetch: true, HideLogs: true, CORS: uiconfig.CORS{CookieInsecure: true},
	}))
	go func() { s.Logger.Warn("the web UI stopped", zap.Error(ui.Start())) }()
	encoded, err := json.Marshal(addresses{Frontend: frontend, UI: "http://" + address(port)})
	if err != nil {
		return err
	}
	return renameio.WriteFile(s.addressFile(), encoded, 0o600, renameio.WithTempDir(s.Dir))
}

// uiPort keeps the port that this folder had last, so that printed links go on working.
func (s Server) uiPort() (port int, err error) {
	file := filepath.Join(s.Dir, "ui-port")
	if last, err := os.ReadFile(file); err == nil && json.Unmarshal(last, &port) == nil && free(port) {
		return port, nil
	}
	ports, err := freePorts(1)
	if err != nil {
		return 0, err
	}
	return ports[0], os.WriteFile(file, fmt.Appendln(nil, ports[0]), 0o600)
}

func (s Server) addressFile() string { return filepath.Join(s.Dir, "addresses.json") }

func (s Server) addresses() (found addresses, err error) {
	encoded, err := os.ReadFile(s.addressFile())
	if err == nil {
		err = json.Unmarshal(encoded, &found)
	}
	return found, err
}

// Dial connects to the process that serves now, waiting for one if need be.
func (s Server) Dial(ctx context.Context, _ string) (net.Conn, error) {
	for {
		current, err := s.addresses()
		if err == nil {
			var connection net.Conn
			if connection, err = new(net.Dialer).DialContext(ctx, "tcp", current.Frontend); err == nil {
				return connection, nil
			}
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(poll):
		}
	}
}

// UI returns the address of the web UI, or nothing between two servers.
func (s Server) UI() string {
	current, _ := s.addresses()
	return current.UI
}
