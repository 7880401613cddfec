package stress

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/protobuf/proto"

	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// descendants lists the live processes below one.
func descendants(pid int) []procfs.ProcStat {
	all, _ := procfs.AllProcs()
	children := map[int][]procfs.ProcStat{}
	for _, proc := range all {
		if stat, err := proc.Stat(); err == nil && stat.State != "Z" {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	found := children[pid]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found
}

// alive compares the times of starting too, because a process's id may be used again.
func alive(earlier procfs.ProcStat) bool {
	proc, err := procfs.NewProc(earlier.PID)
	if err != nil {
		return false
	}
	now, err := proc.Stat()
	return err == nil && now.Starttime == earlier.Starttime && now.State != "Z"
}

// peak is the most processes and resident memory that a process and its descendants had at once.
type peak struct{ processes, bytes int }

// watch samples the process until it ends.
func (p *process) watch(interval time.Duration) (most peak) {
	for !p.hasEnded() {
		own, _ := p.proc().Stat() // it may just have ended
		below := descendants(p.Process.Pid)
		resident := own.ResidentMemory()
		for _, stat := range below {
			resident += stat.ResidentMemory()
		}
		most.processes = max(most.processes, len(below))
		most.bytes = max(most.bytes, resident)
		time.Sleep(interval)
	}
	return most
}

func (m *machine) eachFile(dir string, visit func(path string, content []byte)) {
	require.NoError(m, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		visit(path, content)
		return nil
	}))
}

// stateSize is the number of bytes in the state folder's files.
func (m *machine) stateSize() (size int) {
	m.eachFile(string(m.state), func(_ string, content []byte) { size += len(content) })
	return size
}

// requireSoundStore checks each blob against its name, and that each document is whole.
func (m *machine) requireSoundStore() {
	m.Helper()
	const hashLength = 64
	m.eachFile(m.state.Join(state.Store), func(path string, content []byte) {
		if name := filepath.Base(path); strings.HasSuffix(name, ".json") {
			require.True(m, json.Valid(content), "%s is damaged", path)
		} else if strings.Contains(path, "/blobs/") && len(name) == hashLength {
			require.Equal(m, store.Ref(name), store.Hash(content), "%s is damaged", path)
		}
	})
}

// requireNoKeyInFiles covers the store, the log, the reports, the build trees and all that was printed.
func (m *machine) requireNoKeyInFiles() {
	m.Helper()
	m.eachFile(m.dir, func(path string, content []byte) {
		if bytes.Contains(content, []byte(apiKey)) {
			m.Errorf("the key is in %s", path)
		}
	})
}

// histories returns the encoded events of each of the embedded server's workflows.
func (m *machine) histories() map[string][]byte {
	server := m.startWith(keyless, "serve")
	require.True(m, server.awaitMessage("UI is at"))
	var addresses struct{ Frontend string }
	encoded, err := os.ReadFile(m.state.Join(state.Temporal, "addresses.json"))
	require.NoError(m, err)
	require.NoError(m, json.Unmarshal(encoded, &addresses))
	temporal, err := client.DialContext(m.Context(), client.Options{
		HostPort: addresses.Frontend,
		Logger:   log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	require.NoError(m, err)
	defer temporal.Close()
	listed, err := temporal.ListWorkflow(m.Context(), &workflowservice.ListWorkflowExecutionsRequest{})
	require.NoError(m, err)
	found := map[string][]byte{}
	for _, workflow := range listed.GetExecutions() {
		id := workflow.GetExecution().GetWorkflowId()
		events := temporal.GetWorkflowHistory(m.Context(), id, "", false, 0)
		for events.HasNext() {
			event, err := events.Next()
			require.NoError(m, err)
			found[id], err = proto.MarshalOptions{}.MarshalAppend(found[id], event)
			require.NoError(m, err)
		}
	}
	server.kill()
	return found
}

// keyless makes `serve` run the server alone.
var keyless = []string{"OPENAI_API_KEY=", "OPENAI_BASE_URL="}

// names returns the base names of the files that match a pattern, apart from locks.
func (m *machine) names(pattern string) []string {
	paths, err := filepath.Glob(pattern)
	require.NoError(m, err)
	for i, path := range paths {
		paths[i] = filepath.Base(path)
	}
	return slices.DeleteFunc(paths, func(name string) bool { return strings.HasSuffix(name, ".lock") })
}
