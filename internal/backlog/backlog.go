// Package backlog holds the rules and the records of nightly work: which crashes there are, which of
// them are due, what a night may spend, and what it has to tell in the morning.
//
// The JSON names here are stored and printed: add to them, and never rename or remove one.
package backlog

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// Source is where a crash was found.
type Source string

// The sources.
const (
	Inputs    Source = "inputs"
	Syzkaller Source = "syzkaller"
	Syzbot    Source = "syzbot"
)

// Sighting is a crash as a source shows it tonight.
type Sighting struct {
	ID     string `json:"crash"`
	Title  string `json:"title"`
	Source Source `json:"source"`
	// Origin is the bug's address, its folder, or its smallest input.
	Origin string `json:"origin"`
	// Hits counts the inputs or the logs that show it.
	Hits int `json:"hits,omitempty"`
	// Reproducer changes when another one arrives, and is empty while there is none.
	Reproducer string `json:"reproducer,omitempty"`
	// Inputs are the files that a run is given, smallest first.
	Inputs []string `json:"inputs,omitempty"`
}

// Entry is all that the backlog remembers of a crash.
type Entry struct {
	Version   int       `json:"version"`
	ID        string    `json:"crash"`
	Title     string    `json:"title"`
	FirstSeen time.Time `json:"first_seen"`
	Skipped   bool      `json:"skipped,omitempty"`
	Requested bool      `json:"requested,omitempty"`
	Tries     []Try     `json:"tries,omitempty"`
}

// NoReproducer is the outcome of a try that started no run, because it found no reproducer that can be run.
const NoReproducer runs.Outcome = "no-reproducer"

// Try is one night's work on a crash.
type Try struct {
	Night string `json:"night"`
	// Run is empty if none could be started.
	Run     string    `json:"run,omitempty"`
	Started time.Time `json:"started"`
	// Lapses is when a run that has still not ended is given up for lost.
	Lapses     time.Time `json:"lapses"`
	Reproducer string    `json:"reproducer,omitempty"`
	// Outcome is empty while the run is under way.
	Outcome runs.Outcome `json:"outcome,omitempty"`
	// Starved means that the run used up a budget which the night had cut short.
	Starved bool        `json:"starved,omitempty"`
	Usage   model.Usage `json:"usage,omitzero"`
}

func (t Try) broke() bool {
	return t.Outcome == runs.OutcomeFailed || t.Outcome == runs.OutcomeBadSetup
}

// inconclusive reports whether the try says nothing about the crash.
func (t Try) inconclusive() bool {
	return t.broke() || t.Outcome == runs.OutcomeCancelled || t.Starved
}

const (
	// maxTries that come to nothing leave a crash to the user.
	maxTries = 4
	// Every mishapsPerTry inconclusive runs that cost tokens count as a try, so that none is paid for night after night.
	mishapsPerTry = 3
	// A back-off may end early by one part in slack, since nights do not start at the same second.
	slack = 100
)

// Record adds a try, or replaces that of the same night.
func (e *Entry) Record(try Try) {
	if at := slices.IndexFunc(e.Tries, func(t Try) bool { return t.Night == try.Night }); at >= 0 {
		e.Tries[at] = try
		return
	}
	// Those that cost nothing and showed nothing bear on no rule, and may come every night.
	e.Tries = append(slices.DeleteFunc(e.Tries, func(t Try) bool {
		return t.Usage.Calls == 0 && t.inconclusive() || t.Outcome == NoReproducer
	}), try)
}

func (e Entry) last() Try {
	if len(e.Tries) == 0 {
		return Try{}
	}
	return e.Tries[len(e.Tries)-1]
}

// AwaitsReproducer reports whether the last try lacked a reproducer that works.
func (e Entry) AwaitsReproducer() bool {
	last := e.last()
	return last.Outcome != "" && (last.Reproducer == "" || last.Outcome == runs.OutcomeNotReproduced)
}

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
	return slices.Contains([]State{Requested, Fresh, NewReproducer, Unfinished, BackOffOver}, s)
}

// Policy is the user's say in what is due.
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
func (p Policy) Judge(seen Sighting, e Entry, now time.Time) Standing {
	last := e.last()
	s := Standing{Sighting: seen, Tries: len(e.Tries), LastRun: last.Run, LastOutcome: last.Outcome}
	switch {
	case len(e.Tries) > 0 && last.Outcome == "":
		s.State = UnderWay
	case e.Skipped:
		s.State = Skipped
	case p.NeedReproducer && seen.Reproducer == "":
		s.State = NeedsReproducer
	case e.Requested:
		s.State = Requested
	case len(e.Tries) == 0:
		s.State = Fresh
	case last.Outcome == runs.OutcomeAccepted:
		s.State = Patched
	case e.AwaitsReproducer() && seen.Reproducer != "" && seen.Reproducer != last.Reproducer && !last.broke():
		s.State = NewReproducer
	case last.Outcome == runs.OutcomeUnverified || last.Outcome == NoReproducer && p.NeedReproducer:
		s.State = NeedsReproducer
	default:
		s.State, s.Until = p.backOff(e, now)
	}
	return s
}

func (p Policy) backOff(e Entry, now time.Time) (State, time.Time) {
	tries, mishaps, counts := 0, 0, false
	for _, try := range e.Tries {
		counts = !try.inconclusive() && try.Outcome != NoReproducer
		if try.inconclusive() && try.Usage.Calls > 0 {
			mishaps++
			counts = mishaps%mishapsPerTry == 0
		}
		if counts {
			tries++
		}
	}
	if !counts {
		return Unfinished, time.Time{}
	} else if tries >= maxTries {
		return GivenUp, time.Time{}
	} else if until := e.last().Started.Add(p.BackOff << (tries - 1)); now.Add(p.BackOff / slack).Before(until) {
		return BackingOff, until
	}
	return BackOffOver, time.Time{}
}

// Rank puts the crashes in the order in which they are worked on, and those that are not due last. Ties keep their order.
func Rank(crashes []Standing) {
	gravities := make(map[string]int, len(crashes))
	for _, s := range crashes {
		gravities[s.Title] = gravity(s.Title)
	}
	slices.SortStableFunc(crashes, func(a, b Standing) int {
		return cmp.Or(a.tier()-b.tier(), gravities[a.Title]-gravities[b.Title], b.Hits-a.Hits)
	})
}

// tier puts a crash whose last try broke behind all others, so that it cannot take up every night.
func (s Standing) tier() int {
	switch {
	case !s.State.Due():
		return 5
	case s.State == Requested:
		return 0
	case Try{Outcome: s.LastOutcome}.broke():
		return 4
	case s.Reproducer == "":
		return 3
	case s.State == Fresh || s.State == NewReproducer:
		return 1
	}
	return 2
}

// Titles are all that syzbot's lists give, so they decide for every source.
var (
	corruption = regexp.MustCompile(`(?i)use-after-|(double|invalid|bad)-free|out-of-bounds|buffer-(over|under)flow|corrupt`)
	starvation = regexp.MustCompile(`(?i)leak\b|time-?out|hung|hang\b|stall|lockup|out.of.memory|no output|lost connection`)
)

func gravity(title string) int {
	switch {
	case corruption.MatchString(title):
		return 0
	case starvation.MatchString(title):
		return 2
	}
	return 1
}
