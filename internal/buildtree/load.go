package buildtree

import (
	"slices"
	"sync"
	"time"
)

// Load says how busy a machine is.
type Load string

// The loads.
const (
	// Idle means that a build could start at once.
	Idle Load = "idle"
	// Full means that it would have to wait.
	Full Load = "full"
	// Overloaded means that as much work is waiting in this process as can run at once.
	Overloaded Load = "overloaded"
)

// Load says how busy the machine is now.
func (p *Pool) Load() Load {
	load := Idle
	for _, s := range []*slots{p.builds, p.cores} {
		backlog := int(s.waiting.Load()) + p.expected.count() - s.free()
		if backlog >= s.count {
			return Overloaded
		}
		if backlog >= 0 {
			load = Full
		}
	}
	return load
}

// Expect counts a build towards the load until it arrives, or for a second if it does not. Otherwise all who ask at
// one moment would be told that the machine is idle.
func (p *Pool) Expect() { p.expected.add(time.Second) }

// expectations are the builds that have been announced and have not arrived.
type expectations struct {
	mu sync.Mutex
	// deadlines has the earliest first.
	deadlines []time.Time
}

func (e *expectations) add(limit time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.deadlines = append(e.deadlines, time.Now().Add(limit))
}

func (e *expectations) count() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.deadlines = slices.DeleteFunc(e.deadlines, time.Now().After)
	return len(e.deadlines)
}

// arrive takes a build for the one that was announced first.
func (e *expectations) arrive() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.deadlines = slices.DeleteFunc(e.deadlines, time.Now().After)
	if len(e.deadlines) > 0 {
		e.deadlines = e.deadlines[1:]
	}
}
