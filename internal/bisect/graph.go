// Package bisect decides which commit to try next in the search for the one that began or ended a crash.
//
// It builds nothing and keeps no state: each step follows from the graph, the question and the trials so far.
package bisect

import (
	"context"

	"github.com/code-researcher/code-researcher/internal/git"
)

// Graph is a history. Commits are numbered by their place, and each comes before its parents.
type Graph struct {
	Commits []string
	Parents [][]int32
	// Weights says how likely each commit is to be the answer. All are above zero.
	Weights []float32
}

// ReadGraph returns all the history that bears on a question, with equal weights.
func ReadGraph(ctx context.Context, repo *git.Repo, question Question) (*Graph, error) {
	g := &Graph{}
	// waiting holds, for a commit that has yet to be listed, where its children keep its number.
	waiting := map[string][]*int32{}
	err := repo.Ancestors(ctx, question.commits(), func(commit string, parents []string) {
		for _, slot := range waiting[commit] {
			*slot = int32(len(g.Commits))
		}
		delete(waiting, commit)
		slots := make([]int32, len(parents))
		for i, parent := range parents {
			waiting[parent] = append(waiting[parent], &slots[i])
		}
		g.Commits = append(g.Commits, commit)
		g.Parents = append(g.Parents, slots)
		g.Weights = append(g.Weights, 1)
	})
	return g, err
}

// set says of each commit, by its number, whether it is a member.
type set []bool

func (s set) members() []int {
	var members []int
	for commit, isMember := range s {
		if isMember {
			members = append(members, commit)
		}
	}
	return members
}

func (g *Graph) setOf(commits ...int) set {
	s := make(set, len(g.Commits))
	for _, commit := range commits {
		s[commit] = true
	}
	return s
}

// ancestors includes the commits themselves.
func (g *Graph) ancestors(commits ...int) set {
	s := g.setOf(commits...)
	for commit, parents := range g.Parents {
		for _, parent := range parents {
			s[parent] = s[parent] || s[commit]
		}
	}
	return s
}

// descendants includes the commits themselves.
func (g *Graph) descendants(commits ...int) set {
	s := g.setOf(commits...)
	for commit := len(s) - 1; commit >= 0; commit-- {
		for _, parent := range g.Parents[commit] {
			s[commit] = s[commit] || s[parent]
		}
	}
	return s
}

// forks returns the newest ancestors of a commit that are in a set, which must hold its members' ancestors.
func (g *Graph) forks(commit int, in set) []int {
	shared := g.ancestors(commit)
	for other := range shared {
		shared[other] = shared[other] && in[other]
	}
	for _, member := range shared.members() {
		for _, parent := range g.Parents[member] {
			shared[parent] = false
		}
	}
	return shared.members()
}

// border returns the parents of some commits that are not among them.
func (g *Graph) border(commits []int) []int {
	inside := g.setOf(commits...)
	border := g.setOf()
	for _, commit := range commits {
		for _, parent := range g.Parents[commit] {
			border[parent] = !inside[parent]
		}
	}
	return border.members()
}
