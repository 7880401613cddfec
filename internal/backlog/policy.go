package backlog

import (
	"cmp"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/runs"
)

const (
	// A crash is left to the user after maxTries that bring no patch.
	maxTries = 4
	// So many inconclusive runs that cost tokens count as one try, so that no crash is paid for night after night.
	inconclusivePerTry = 3
	// A back-off may end early by one part in slack, since nights do not start at the same second.
	slack = 100
)

// State says why a crash is due, or why it is not.
type State string

// The states. The first five are due.
const (
	Requested     State = "requested"
	Fresh         State = "new"
	NewReproducer State = "new-reproducer"
	Unfinished    State = "unfinished"
	BackOffOver   State = "back-off-over"

	BackingOff      State = "backing-off"
	NeedsReproducer State = "needs-reproducer"
	UnderWay        State = "under-way"
	Patched         State = "patched"
	GivenUp         State = "given-up"
	Skipped         State = "skipped"
)

// Due reports whether a crash in this state is to be worked on.
func (s State) Due() bool {
	due := []State{Requested, Fresh, NewReproducer, Unfinished, BackOffOver, Stale, Dismissed, CameBack, Split}
	return slices.Contains(due, s)
}

// Policy holds the user's settings for which crashes are due.
type Policy struct {
	// BackOff is the wait after the first try that brought no patch. It doubles with each further one.
	BackOff        time.Duration `json:"back_off_ns"`
	NeedReproducer bool          `json:"need_reproducer,omitempty"`
}

// Standing is a crash's place in the backlog.
type Standing struct {
	Sighting
	State State `json:"state"`
	// Until is the end of a back-off.
	Until time.Time `json:"until,omitzero"`
	Tries int       `json:"tries"`
	// LastRun and LastOutcome are those of the latest try.
	LastRun     string       `json:"last_run,omitempty"`
	LastOutcome runs.Outcome `json:"last_outcome,omitempty"`
}

// Judge says where a crash stands.
func (p Policy) Judge(sighting Sighting, e Entry, now time.Time) Standing {
	last := e.last()
	hasNewReproducer := sighting.Reproducer != "" && sighting.Reproducer != last.Reproducer
	s := Standing{Sighting: sighting, Tries: len(e.Tries), LastRun: last.Run, LastOutcome: last.Outcome}
	fate := e.CurrentFate()
	switch {
	case len(e.Tries) > 0 && last.Outcome == "":
		s.State = UnderWay
	case e.Skipped:
		s.State = Skipped
	case p.NeedReproducer && sighting.Reproducer == "":
		s.State = NeedsReproducer
	case e.Requested:
		s.State = Requested
	case fate.State == Proposed:
		s.State = Patched
	case fate.State != "":
		s.State = fate.State
	case len(e.Tries) == 0:
		s.State = Fresh
	case e.AwaitsReproducer() && hasNewReproducer && !isFailure(last.Outcome):
		s.State = NewReproducer
	case last.Outcome == runs.OutcomeUnverified, last.Outcome == NoReproducer && p.NeedReproducer:
		s.State = NeedsReproducer
	default:
		s.State, s.Until = p.backOff(e, now)
	}
	return s
}

// backOff returns the state of a crash that was tried without success, and the end of its back-off if it is in one.
func (p Policy) backOff(e Entry, now time.Time) (State, time.Time) {
	var tries, inconclusive int
	var lastCounts bool
	for _, try := range e.Tries {
		lastCounts = !try.inconclusive() && try.Outcome != NoReproducer
		if try.inconclusive() && try.Usage.Calls > 0 {
			inconclusive++
			lastCounts = inconclusive%inconclusivePerTry == 0
		}
		if lastCounts {
			tries++
		}
	}
	if !lastCounts {
		return Unfinished, time.Time{}
	}
	if tries >= maxTries {
		return GivenUp, time.Time{}
	}
	until := e.last().Started.Add(p.BackOff << (tries - 1))
	if now.Add(p.BackOff / slack).Before(until) {
		return BackingOff, until
	}
	return BackOffOver, time.Time{}
}

// Rank puts the crashes in the order in which they are worked on, and those that are not due last.
// Ties keep their order. A crash with no severity is given that of its title.
func Rank(crashes []Standing) {
	for i, s := range crashes {
		if s.Severity == 0 {
			crashes[i].Severity = crash.RateTitle(s.Title).Severity
		}
	}
	slices.SortStableFunc(crashes, func(a, b Standing) int {
		return cmp.Or(a.tier()-b.tier(), int(b.Severity-a.Severity), b.Hits-a.Hits)
	})
}

// tier is lower for a crash that is worked on sooner. One whose last try failed comes after all others that are due,
// so that it cannot take up every night.
func (s Standing) tier() int {
	switch {
	case !s.State.Due():
		return 5
	case s.State == Requested:
		return 0
	case isFailure(s.LastOutcome):
		return 4
	case s.Reproducer == "":
		return 3
	case s.State == Fresh || s.State == NewReproducer || s.State == CameBack:
		return 1
	}
	return 2
}
