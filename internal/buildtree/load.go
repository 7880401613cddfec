package buildtree

import "time"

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
		backlog := int(s.waiting.Load()+p.expected.Load()) - s.free()
		if backlog >= s.count {
			return Overloaded
		}
		if backlog >= 0 {
			load = Full
		}
	}
	return load
}

// Expect counts a build towards the load for as long as it takes to arrive. Otherwise all who ask at one moment
// would be told that the machine is idle.
func (p *Pool) Expect() {
	p.expected.Add(1)
	time.AfterFunc(time.Second, func() { p.expected.Add(-1) })
}
