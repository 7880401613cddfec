package validator

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator/internal/shrink"
)

const (
	// A candidate gets probeSlack times as long as the crash took, and leastCandidateTime on top. Many of them loop.
	leastCandidateTime = 250 * time.Millisecond
	// hangCandidateTime is how long a candidate must run to be taken for a hang, until it is confirmed.
	hangCandidateTime = time.Second
	// A steady crash must come so many times in a row: from a candidate, and from the result.
	candidateStreak = 2
	resultStreak    = 3
	// maxFlakyTries bounds the runs that a candidate gets to show a flaky crash once.
	maxFlakyTries = 20
)

var errOutOfBudget = errors.New("the time for minimising has run out")

// minimiser is one search for a small input.
type minimiser struct {
	*validation
	budget   time.Duration
	deadline time.Time
	runner   *probeRunner
	// wanted is the crash as the whole input gave it here. Unlike the baseline's report, it has the build's paths.
	wanted *crash.Report
	// milestones are candidates that held, each well smaller than the one before.
	// They are there to fall back on, since the smallest input of all may be at the very edge of crashing.
	milestones [][]byte
	result     Minimised
}

// run fills in the result.
func (m *minimiser) run(ctx context.Context, inputs [][]byte) error {
	if m.confirmationTime() >= m.budget {
		m.result.CutShort = true
		m.result.Summary = fmt.Sprintf("The input was not minimised: the crash takes %s, so --minimise-time of %s "+
			"is too short.", m.baseline.Slowest.Round(time.Millisecond), m.budget)
		return nil
	}
	if err := m.search(ctx, inputs); err != nil || m.result.Summary != "" {
		return err
	}
	if err := m.confirm(ctx); err != nil {
		return err
	}
	m.result.Summary = m.summary()
	return nil
}

// search gathers the milestones. If there is nothing to search for, it gives the result a summary that says why.
func (m *minimiser) search(ctx context.Context, inputs [][]byte) (err error) {
	if m.runner, err = m.newProbeRunner(ctx, m.tree.Unpatched()); err != nil {
		return err
	}
	defer m.runner.close()
	if !m.original.IsHang() { // a hang's stack is known only by its symbols
		m.runner.known = &knownCrashes{}
	}
	input, err := m.chooseInput(ctx, inputs)
	switch {
	case errors.Is(err, errOutOfBudget):
		m.result.CutShort = true
		m.result.Summary = "The input was not minimised: the crash did not come again within --minimise-time."
		return nil
	case err != nil:
		return err
	case m.wanted == nil:
		m.result.Summary = "The input was not minimised: no input gave the crash again by itself."
		return nil
	case len(input) <= tinyInput:
		m.result.Summary = alreadyTiny
		return nil
	}
	err = m.shrink(ctx, input)
	if errors.Is(err, errOutOfBudget) {
		m.result.CutShort = true
		return nil
	}
	return err
}

// chooseInput returns the first input that shows the crash, and sets wanted if there is one.
func (m *minimiser) chooseInput(ctx context.Context, inputs [][]byte) ([]byte, error) {
	for i, input := range inputs {
		for range 2 * m.tries() {
			if m.searchTimeLeft() <= 0 {
				return nil, errOutOfBudget
			}
			report, err := m.try(ctx, m.pinned.Input[i], input, m.candidateTime())
			if err != nil {
				return nil, err
			}
			if report != nil && report.Class == m.original.Class && crash.Same(m.original, report) {
				m.wanted = report
				m.result.Name = m.pinned.Input[i]
				m.result.FromBytes = len(input)
				m.result.ToBytes = len(input)
				return input, nil
			}
		}
	}
	return nil, nil
}

func (m *minimiser) shrink(ctx context.Context, input []byte) error {
	milestone := len(input)
	test := func(candidate []byte) (bool, error) {
		if m.searchTimeLeft() <= 0 {
			return false, errOutOfBudget
		}
		holds, err := m.crashes(ctx, candidate, candidateStreak, m.candidateTime())
		if holds {
			m.progress.set("minimising the input, which is down to %d of %d bytes", len(candidate), len(input))
		}
		if holds && 4*len(candidate) <= 3*milestone {
			m.milestones = append(m.milestones, candidate)
			milestone = len(candidate)
		}
		return holds, err
	}
	// The file may be compiled in, or not be read at all. Any content would then seem to crash.
	needless, err := test(nil)
	if needless {
		m.result.Summary = "The input was not minimised: the crash also comes when that file is empty."
	}
	if needless || err != nil {
		return err
	}
	smallest, err := shrink.Input(input, test)
	if len(smallest) < milestone {
		m.milestones = append(m.milestones, smallest)
	}
	return err
}

// confirm stores the smallest milestone that crashes with the case's own time limit, in a copy of the build in which
// no other candidate has left anything behind.
func (m *minimiser) confirm(ctx context.Context) error {
	for i, candidate := range slices.Backward(m.milestones) {
		holds, err := m.crashesAfresh(ctx, candidate)
		if err != nil {
			return err
		}
		if holds {
			m.result.ToBytes = len(candidate)
			m.result.Input, err = m.blobs.Put(ctx, candidate)
			return err
		}
		// One fallback is tried even after the deadline, or else the whole search would be lost.
		if i < len(m.milestones)-1 && time.Now().After(m.deadline) {
			m.result.CutShort = true
			break
		}
	}
	return nil
}

func (m *minimiser) crashesAfresh(ctx context.Context, candidate []byte) (_ bool, err error) {
	if m.runner, err = m.newProbeRunner(ctx, m.tree.Unpatched()); err != nil {
		return false, err
	}
	defer m.runner.close()
	return m.crashes(ctx, candidate, resultStreak, m.runner.timeout)
}

// crashes reports whether a candidate gives the wanted crash: streak times in a row if that is steady, or else once.
func (m *minimiser) crashes(ctx context.Context, candidate []byte, streak int, limit time.Duration) (bool, error) {
	if m.tries() > 1 || m.original.IsHang() {
		streak = 1
	}
	var hits, misses int
	for hits < streak && misses < m.tries() {
		report, err := m.try(ctx, m.result.Name, candidate, limit)
		if err != nil {
			return false, err
		}
		if report != nil && crash.SameStacks(m.wanted, report) {
			hits++
		} else {
			misses++
		}
	}
	return hits == streak, nil
}

// try runs the reproducer once, with some content in the place of an input, and returns the crash if there is one.
func (m *minimiser) try(ctx context.Context, name string, content []byte, limit time.Duration) (*crash.Report, error) {
	m.result.Runs++
	// A probe with nil for its content would stand for the case's own file.
	if err := m.runner.layOut(probe{Name: name, content: append([]byte{}, content...)}); err != nil {
		return nil, err
	}
	// A run that proves nothing, as when a candidate breaks the sanitizer itself, only loses that candidate.
	run, _ := m.runner.runInput(ctx, path.Join(guestCase, name), limit)
	return run.report, ctx.Err()
}

// tries is how many runs a candidate gets. A flaky crash gets three times as many as it usually needs.
func (m *minimiser) tries() int {
	if m.baseline.Crashes == m.baseline.Runs {
		return 1
	}
	return min(3*m.baseline.Runs/m.baseline.Crashes, maxFlakyTries)
}

func (m *minimiser) candidateTime() time.Duration {
	if m.original.IsHang() {
		return min(hangCandidateTime, m.runner.timeout)
	}
	return min(leastCandidateTime+probeSlack*m.baseline.Slowest, m.runner.timeout)
}

// confirmationTime is the part of the budget that the search leaves for confirm.
func (m *minimiser) confirmationTime() time.Duration {
	if m.original.IsHang() {
		return m.baseline.Slowest
	}
	return max(resultStreak, time.Duration(m.tries())) * m.baseline.Slowest
}

func (m *minimiser) searchTimeLeft() time.Duration {
	return time.Until(m.deadline) - m.confirmationTime()
}

func (m *minimiser) summary() string {
	r := m.result
	name := path.Base(r.Name)
	from := humanize.Comma(int64(r.FromBytes))
	count := text.Count(r.Runs, "run")
	summary := fmt.Sprintf("No smaller input than %s, of %s bytes, was found in %s.", name, from, count)
	if r.Input != "" {
		summary = fmt.Sprintf("Minimised %s from %s bytes to %s, in %s.",
			name, from, humanize.Comma(int64(r.ToBytes)), count)
	}
	if r.Input != "" && len(m.wanted.Frames()) == 0 {
		summary += " The crash has no stack, so the small input is only known to end in the same way."
	}
	if r.CutShort {
		summary += fmt.Sprintf(" --minimise-time of %s cut the search short.", m.budget)
	}
	return summary
}
