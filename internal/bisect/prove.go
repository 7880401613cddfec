package bisect

import (
	"fmt"
	"slices"
)

// widestBorder is the most parents of a range that are tried only to check it.
const widestBorder = 8

// prove ends a search that has no candidate left to try, once the top and the candidates' parents have firm trials.
// One of those may turn out otherwise, and the search then goes on.
func (s *search) prove() Step {
	border := s.border(s.candidates)
	var doubts []string
	if len(s.candidates) > 1 && len(border) > widestBorder {
		border = slices.DeleteFunc(border, func(commit int) bool { return !s.isSeen(commit) })
		doubts = append(doubts, "the candidates have too many parents to try them all")
	}
	witnesses := append([]int{s.top}, border...)
	witnesses = append(witnesses, s.vouchers(border)...)
	if commit, found := s.firstInfirm(witnesses); found {
		return s.try(commit, true)
	}
	answer := s.setOf(s.candidates...)
	for _, parent := range border {
		if s.isBefore(s.seen[parent].Behaviour) {
			continue
		}
		answer[parent] = answer[parent] || s.isSkipped(parent)
		if s.question.FixedIn == "" {
			continue
		}
		// The parent is on a side branch, which either has the fix or left before the crash began.
		forks := s.forks(parent, s.cleared)
		if fork, found := s.firstInfirm(forks); found {
			return s.try(fork, true)
		}
		witnesses = append(witnesses, forks...)
		if slices.ContainsFunc(forks, s.isSkipped) {
			s.addBranch(answer, parent)
		} else if !s.isSkipped(parent) {
			s.notes = append(s.notes, fmt.Sprintf("The merged commit %.12s does not crash, "+
				"but its branch left before the crash began.", s.Commits[parent]))
		}
	}
	for _, witness := range witnesses {
		if doubt := s.seen[witness].Doubt; doubt != "" {
			doubts = append(doubts, fmt.Sprintf("at %.12s, %s", s.Commits[witness], doubt))
		}
	}
	members := answer.members()
	return s.end(s.outcomeOf(members, border), members, doubts...)
}

// vouchers returns the commits whose trials are all that clears the skipped ones among some parents.
func (s *search) vouchers(parents []int) []int {
	skipped := slices.DeleteFunc(slices.Clone(parents), func(commit int) bool { return !s.isSkipped(commit) })
	later := s.descendants(skipped...)
	return slices.DeleteFunc(s.those(s.isBefore), func(commit int) bool { return !later[commit] || !s.cleared[commit] })
}

func (s *search) addBranch(answer set, tip int) {
	for _, commit := range s.ancestors(tip).members() {
		answer[commit] = answer[commit] || !s.cleared[commit]
	}
}

func (s *search) outcomeOf(answer, border []int) Outcome {
	switch {
	case len(answer) == 1 && len(border) == 0:
		return FirstCommit
	case len(answer) == 1:
		return Found
	case len(s.those(s.isBefore)) == 0:
		return OlderThanReproducer
	}
	return Range
}
