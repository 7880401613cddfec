package bisect

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"time"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

const graphName = "graph.gob"

// Journal is what one bisection keeps in the store: its graph, and how it is getting on.
type Journal struct {
	Blobs *store.Store
	ID    string
}

func (j Journal) key(name string) string { return "bisections/" + j.ID + "/" + name }

// SetGraph stores the graph. A million commits take about 50 MB.
func (j Journal) SetGraph(ctx context.Context, g *Graph) error {
	return j.Blobs.Upload(ctx, j.key(graphName), func(w io.Writer) error { return gob.NewEncoder(w).Encode(g) })
}

// Graph returns what SetGraph stored.
func (j Journal) Graph(ctx context.Context) (*Graph, error) {
	encoded, err := j.Blobs.Download(ctx, j.key(graphName))
	if err != nil {
		return nil, err
	}
	defer encoded.Close()
	g := &Graph{}
	return g, gob.NewDecoder(encoded).Decode(g)
}

// DeleteGraph undoes SetGraph.
func (j Journal) DeleteGraph(ctx context.Context) error { return j.Blobs.Delete(ctx, j.key(graphName)) }

// Add records a line of progress.
func (j Journal) Add(ctx context.Context, line string) error {
	return store.Write(ctx, j.Blobs, j.key(fmt.Sprintf("notes/%020d.json", time.Now().UnixNano())), line)
}

// Lines returns, in order, the lines that are not in seen, and adds them to it.
func (j Journal) Lines(ctx context.Context, seen map[string]bool) ([]string, error) {
	return store.ReadFolder[string](ctx, j.Blobs, j.key("notes/"), seen)
}

// SetPause records that the bisection has paused, or goes on.
func (j Journal) SetPause(ctx context.Context, pause runs.Pause) error {
	return store.Write(ctx, j.Blobs, j.key("pause.json"), pause)
}

// Pause returns what SetPause last recorded.
func (j Journal) Pause(ctx context.Context) (runs.Pause, error) {
	return store.ReadOrZero[runs.Pause](ctx, j.Blobs, j.key("pause.json"))
}
