package worker

import "runtime"

// Capacity says how much a process takes on at once. It takes no work of a kind whose limit is zero.
type Capacity struct {
	// Research bounds the searches and other light steps, and ModelCalls the calls. They make one role, with
	// the workflows.
	Research, ModelCalls int
	// Builds bounds the trees that are being built or run in.
	Builds int
	// ModelRate bounds the model calls that all workers start in a minute. Zero sets no bound.
	// Temporal splits the rate among a queue's partitions, so a few runs may get less.
	ModelRate float64
}

// DefaultCapacity suits this machine in both roles.
func DefaultCapacity() Capacity {
	// A build uses every core, but not all the time, and nor does a reproducer.
	const coresPerBuild = 8
	return Capacity{
		Research:   max(16, 2*runtime.NumCPU()),
		ModelCalls: 32,
		Builds:     max(2, runtime.NumCPU()/coresPerBuild),
	}
}
