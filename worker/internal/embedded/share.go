package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"go.uber.org/zap"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/state"
)

const pollInterval = 100 * time.Millisecond

// heldLocks maps the folder of each server in this process to its lock. That also keeps the lock from being
// collected, and so released, before the process ends.
var heldLocks sync.Map

// Server is the server of one state folder, whichever process runs it at the moment.
//
// Two servers on one database would run each other's tasks. So the process that holds a file lock
// serves and writes down its address, and the others connect to it and wait for the lock.
type Server struct {
	Dir string
	// Store is the folder of the texts that the histories refer to.
	Store string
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
	first, err := lock.TryLock()
	if err != nil {
		return err
	}
	if first {
		return s.serve(ctx, lock)
	}
	go s.takeOver(ctx, lock, lost)
	return nil
}

// takeOver serves once the process that has the lock is gone.
func (s Server) takeOver(ctx context.Context, lock *flock.Flock, lost func(error)) {
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return
	}
	if err := s.serve(ctx, lock); err != nil {
		lost(err)
	}
}

// serve takes over the lock, and releases it only if no server could be started.
func (s Server) serve(ctx context.Context, lock *flock.Flock) error {
	// A free lock on a folder that we serve is a new file. Temporal would go on with the database that was deleted.
	if _, served := heldLocks.LoadOrStore(s.Dir, lock); served {
		err := fault.Setup("%s was deleted while this process ran its Temporal server; "+
			"use another state folder, or start the program again", s.Dir)
		return errors.Join(err, lock.Close())
	}
	frontend, err := s.startFrontend(ctx)
	if err != nil {
		heldLocks.Delete(s.Dir)
		return errors.Join(err, lock.Close())
	}
	ui, err := s.startUI(frontend)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(addresses{Frontend: frontend, UI: ui})
	if err != nil {
		return err
	}
	return renameio.WriteFile(s.addressFile(), encoded, 0o600, renameio.WithTempDir(s.Dir))
}

// startFrontend first withdraws the address of the last server, so that nobody dials it meanwhile.
func (s Server) startFrontend(ctx context.Context) (string, error) {
	if err := os.Remove(s.addressFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return start(ctx, s.Dir, s.Keywords, s.Logger)
}

// startUI returns the URL of the web UI, which runs until the process ends.
func (s Server) startUI(frontend string) (string, error) {
	handler, err := webHandler(frontend, s.Store)
	if err != nil {
		return "", fmt.Errorf("start Temporal's UI: %w", err)
	}
	listener, err := s.listenForUI()
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: zap.NewStdLog(s.Logger)}
	go func() {
		err := server.Serve(listener)
		s.Logger.Warn("the web UI stopped", zap.Error(err))
	}()
	return "http://" + listener.Addr().String(), nil
}

// listenForUI keeps the port that this folder had last, so that printed links go on working.
func (s Server) listenForUI() (net.Listener, error) {
	file := filepath.Join(s.Dir, "ui-port")
	if last, err := readJSON[int](file); err == nil {
		if listener, err := net.Listen("tcp", address(last)); err == nil {
			return listener, nil
		}
	}
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(file, fmt.Appendln(nil, ports[0]), 0o600); err != nil {
		return nil, err
	}
	return net.Listen("tcp", address(ports[0]))
}

// Dial connects to the process that serves now, waiting for one if need be.
func (s Server) Dial(ctx context.Context, _ string) (net.Conn, error) {
	for {
		connection, err := s.dialOnce(ctx)
		if err == nil {
			return connection, nil
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(pollInterval):
		}
	}
}

func (s Server) dialOnce(ctx context.Context) (net.Conn, error) {
	current, err := readJSON[addresses](s.addressFile())
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "tcp", current.Frontend)
}

// UI returns the address of the web UI, or nothing between two servers.
func (s Server) UI() string {
	current, _ := readJSON[addresses](s.addressFile())
	return current.UI
}

func (s Server) addressFile() string { return filepath.Join(s.Dir, "addresses.json") }

func readJSON[T any](file string) (value T, err error) {
	encoded, err := os.ReadFile(file)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(encoded, &value)
	return value, err
}
