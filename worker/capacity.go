package worker

import (
	"runtime"

	"github.com/code-researcher/code-researcher/internal/buildtree"
)

// Capacity says how much a process takes on at once. It takes no work of a kind whose limit is zero.
type Capacity struct {
	// Research bounds the searches and other light steps, and ModelCalls the calls. They make one role, with
	// the workflows.
	Research, ModelCalls int
	// Builds bounds the builds. Reproducers and tests run beside them, within the machine's cores and memory.
	Builds int
	// ModelRate bounds the model calls that all workers start in a minute. Zero sets no bound.
	// Temporal splits the rate among a queue's partitions, so a few runs may get less.
	ModelRate float64
}

// DefaultCapacity suits this machine in both roles.
func DefaultCapacity() Capacity {
	return Capacity{
		Research:   max(16, 2*runtime.NumCPU()),
		ModelCalls: 32,
		Builds:     buildtree.DefaultBuilds(),
	}
}
