package bisect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// search is what the trials so far show.
//
// It calls a commit "after" if it behaves as the answer does, and "before" if it behaves as the answer's parents do.
type search struct {
	*Graph
	question Question
	// start is the case's commit, and tip the newest commit that may be the answer.
	start, tip    int
	after, before Behaviour
	// seen holds the last trial of each commit that still counts.
	seen map[int]Trial
	// wary means that the next trial is to be firm, since one that is not would probably be wasted.
	wary  bool
	notes []string

	// eligible holds the commits that can be the answer by their descent. To end a crash, one must have inherited it.
	eligible set
	// top is the oldest eligible commit that is "after", or -1.
	top int
	// cleared holds the commits that are "before", with their ancestors.
	cleared set
	// candidates are the commits that may be the answer, newest first.
	candidates []int
}

// Next returns the step that follows some trials, which are in the order in which they were made.
func (g *Graph) Next(question Question, trials []Trial) Step {
	s := newSearch(g, question, trials)
	if step, stop := s.checkTip(); stop {
		return step
	}
	if commit, decisive, found := s.choose(); found {
		return s.try(commit, decisive)
	}
	return s.prove()
}

// SoFar returns the result of a search that has run out of time.
func (g *Graph) SoFar(question Question, trials []Trial) Result {
	s := newSearch(g, question, trials)
	return *s.end(OutOfTime, s.candidates, "the search was stopped before it had checked these candidates").Result
}

func newSearch(g *Graph, question Question, trials []Trial) *search {
	s := &search{Graph: g, question: question, after: Crashes, before: NoCrash, top: -1}
	if question.FixedIn != "" {
		s.after = NoCrash
		s.before = Crashes
	}
	numbers := g.numbersOf(question, trials)
	s.start = numbers[question.Commit]
	s.tip = numbers[cmp.Or(question.FixedIn, question.Commit)]
	s.readTrials(numbers, trials)
	s.findTop()
	s.findCandidates()
	return s
}

func (g *Graph) numbersOf(question Question, trials []Trial) map[string]int {
	numbers := map[string]int{}
	for _, id := range question.commits() {
		numbers[id] = 0
	}
	for _, trial := range trials {
		numbers[trial.Commit] = 0
	}
	for number, id := range g.Commits {
		if _, wanted := numbers[id]; wanted {
			numbers[id] = number
		}
	}
	return numbers
}

// readTrials drops every trial that is not firm, once a firm one has shown that such trials can be wrong.
func (s *search) readTrials(numbers map[string]int, trials []Trial) {
	s.seen = map[int]Trial{s.start: {Behaviour: Crashes, Firm: true}}
	misled := false
	for _, trial := range trials {
		commit := numbers[trial.Commit]
		if earlier, tried := s.seen[commit]; tried && earlier.Behaviour != trial.Behaviour {
			misled = true
		}
		s.seen[commit] = trial
		s.wary = misled || !trial.Behaviour.Tells()
	}
	if misled {
		maps.DeleteFunc(s.seen, func(_ int, trial Trial) bool { return !trial.Firm })
		s.notes = append(s.notes, "A commit behaved differently when it was checked, "+
			"so only clean builds and repeated runs were trusted from then on.")
	}
	if s.question.Good == "" {
		return
	}
	good := numbers[s.question.Good]
	if trial, tried := s.seen[good]; !tried {
		s.seen[good] = Trial{Behaviour: NoCrash}
	} else if trial.Behaviour == Crashes {
		s.notes = append(s.notes, fmt.Sprintf("%.12s was given as good, but it crashes.", s.question.Good))
	}
}

// those returns the commits whose trials pass a test, newest first.
func (s *search) those(test func(Behaviour) bool) []int {
	commits := slices.Sorted(maps.Keys(s.seen))
	return slices.DeleteFunc(commits, func(commit int) bool { return !test(s.seen[commit].Behaviour) })
}

func (s *search) isBefore(b Behaviour) bool { return b == s.before }
func (s *search) isAfter(b Behaviour) bool  { return b == s.after }

func (s *search) findTop() {
	s.eligible = s.ancestors(s.tip)
	if s.question.FixedIn != "" {
		inherited := s.descendants(s.those(s.isBefore)...)
		past := s.ancestors(s.start)
		for commit := range s.eligible {
			s.eligible[commit] = s.eligible[commit] && inherited[commit] && !past[commit]
		}
	}
	for _, commit := range s.those(s.isAfter) {
		if s.eligible[commit] {
			s.top = commit
		}
	}
}

func (s *search) findCandidates() {
	before := s.those(s.isBefore)
	if s.top < 0 {
		s.cleared = s.ancestors(before...)
		return
	}
	// A crash may come and go, so what is newer than the top says nothing about what is older.
	newer := s.descendants(s.top)
	s.cleared = s.ancestors(slices.DeleteFunc(before, func(commit int) bool { return newer[commit] })...)
	s.candidates = slices.DeleteFunc(s.ancestors(s.top).members(), func(commit int) bool {
		return s.cleared[commit] || !s.eligible[commit]
	})
}

// checkTip makes sure that there is something to find: that the tip has lost a crash which it once had.
func (s *search) checkTip() (step Step, stop bool) {
	trial := s.seen[s.tip]
	switch {
	case !trial.Firm:
		return s.try(s.tip, true), true
	case trial.Behaviour == s.before:
		return s.end(NotFixed, nil), true
	case trial.Behaviour != s.after:
		return s.end(Untestable, nil), true
	case s.top >= 0:
		return Step{}, false
	}
	forks := s.forks(s.tip, s.cleared)
	if fork, found := s.firstInfirm(forks); found {
		return s.try(fork, true), true
	}
	if slices.ContainsFunc(forks, s.isSkipped) {
		return s.end(Untestable, nil), true
	}
	return s.end(NeverCrashed, nil), true
}

func (s *search) firstInfirm(commits []int) (commit int, found bool) {
	for _, commit := range commits {
		if !s.seen[commit].Firm {
			return commit, true
		}
	}
	return 0, false
}

func (s *search) isSeen(commit int) bool {
	_, seen := s.seen[commit]
	return seen
}

func (s *search) isSkipped(commit int) bool {
	return s.isSeen(commit) && !s.seen[commit].Behaviour.Tells()
}

func (s *search) try(commit int, firm bool) Step {
	return Step{Try: s.Commits[commit], Firm: firm || s.wary, Left: len(s.candidates)}
}

func (s *search) end(outcome Outcome, answer []int, doubts ...string) Step {
	result := &Result{Outcome: outcome, Notes: s.notes}
	if len(answer) == 0 {
		return Step{Result: result}
	}
	result.Certainty = Proved
	result.Doubts = doubts
	if len(doubts) > 0 {
		result.Certainty = Likely
	}
	if outcome == Found || outcome == FirstCommit {
		result.Commit = s.Commits[answer[0]]
		return Step{Result: result}
	}
	result.CandidateCount = len(answer)
	for _, commit := range answer[:min(len(answer), maxCandidates)] {
		result.Candidates = append(result.Candidates, s.Commits[commit])
	}
	return Step{Result: result}
}
