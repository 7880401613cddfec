package bisect

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/store"
)

// newGraph names each commit by its number.
func newGraph(parents [][]int32) *Graph {
	g := &Graph{Parents: parents}
	for commit := range parents {
		g.Commits = append(g.Commits, strconv.Itoa(commit))
		g.Weights = append(g.Weights, 1)
	}
	return g
}

func line(length int) *Graph {
	parents := make([][]int32, length)
	for commit := range length - 1 {
		parents[commit] = []int32{int32(commit + 1)}
	}
	return newGraph(parents)
}

// randomGraph has one tip and one root, with branches, merges and weights that may well mislead.
func randomGraph(random *rand.Rand) *Graph {
	size := 2 + random.IntN(150)
	parents := make([][]int32, size)
	link := func(child, parent int) {
		if !slices.Contains(parents[child], int32(parent)) {
			parents[child] = append(parents[child], int32(parent))
		}
	}
	reach := 1 + random.IntN(6)
	for commit := 1; commit < size; commit++ {
		link(max(0, commit-1-random.IntN(reach)), commit)
	}
	for commit := range size - 1 {
		if len(parents[commit]) == 0 {
			link(commit, min(size-1, commit+1+random.IntN(3*reach)))
		}
	}
	g := newGraph(parents)
	for commit := range g.Weights {
		g.Weights[commit] = float32(math.Pow(10, -4*random.Float64()))
	}
	return g
}

// inherits is the brute-force way to tell whether a commit is another or comes after it.
func inherits(g *Graph, commit, ancestor int) bool {
	todo := []int{commit}
	visited := map[int]bool{}
	for len(todo) > 0 {
		next := todo[0]
		todo = todo[1:]
		if visited[next] {
			continue
		}
		visited[next] = true
		for _, parent := range g.Parents[next] {
			todo = append(todo, int(parent))
		}
	}
	return visited[ancestor]
}

func crashesIf(crashes bool) Behaviour {
	if crashes {
		return Crashes
	}
	return NoCrash
}

// run takes a search to its end. behave says what a trial shows.
func run(t testing.TB, g *Graph, question Question, behave func(commit int, firm bool) Behaviour) Result {
	t.Helper()
	var trials []Trial
	for {
		step := g.Next(question, trials)
		if step.Result != nil {
			step.Result.Trials = trials
			return *step.Result
		}
		repeats := slices.ContainsFunc(trials, func(trial Trial) bool { return trial.Commit == step.Try && trial.Firm })
		require.False(t, repeats, "%s has had a firm trial", step.Try)
		require.Less(t, len(trials), 300)
		behaviour := behave(number(step.Try), step.Firm)
		trials = append(trials, Trial{Commit: step.Try, Behaviour: behaviour, Firm: step.Firm || !behaviour.Tells()})
	}
}

func number(id string) int {
	commit, _ := strconv.Atoi(id)
	return commit
}

// requireProof checks that firm trials have shown the change between the answer and each of its parents.
func requireProof(t *testing.T, g *Graph, question Question, result Result) {
	t.Helper()
	shown := map[int]Behaviour{number(question.Commit): Crashes}
	for _, trial := range result.Trials {
		if trial.Firm {
			shown[number(trial.Commit)] = trial.Behaviour
		}
	}
	answer := number(result.Commit)
	require.Equal(t, crashesIf(question.FixedIn == ""), shown[answer])
	for _, parent := range g.Parents[answer] {
		require.Equal(t, crashesIf(question.FixedIn != ""), shown[int(parent)])
	}
}

var seeds = flag.Uint64("seeds", 300, "how many random histories each property is tried on")

func forSeeds(t *testing.T, test func(t *testing.T, random *rand.Rand)) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

// breakSome returns commits that do not build: often none, or some here and there, or a stretch.
func breakSome(random *rand.Rand, size int) map[int]bool {
	broken := map[int]bool{}
	for range random.IntN(3) * random.IntN(5) {
		first := random.IntN(size)
		for commit := range 1 + random.IntN(2)*random.IntN(20) {
			broken[first+commit] = true
		}
	}
	return broken
}

func TestFindsWhereTheCrashBegan(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		g := randomGraph(random)
		culprit := random.IntN(len(g.Commits))
		broken := breakSome(random, len(g.Commits))
		delete(broken, 0)
		question := Question{Commit: "0"}
		if random.IntN(3) == 0 {
			question.Good = g.Commits[1+random.IntN(len(g.Commits)-1)] // it may be wrong
		}
		staleBuilds := random.IntN(3) == 0
		result := run(t, g, question, func(commit int, firm bool) Behaviour {
			switch {
			case broken[commit]:
				return DoesNotBuild
			case staleBuilds && !firm:
				return crashesIf(random.IntN(2) == 0)
			}
			return crashesIf(inherits(g, commit, culprit))
		})

		if result.Commit != "" {
			require.Equal(t, g.Commits[culprit], result.Commit)
			require.Equal(t, len(g.Parents[culprit]) == 0, result.Outcome == FirstCommit)
			requireProof(t, g, question, result)
			return
		}
		if result.Certainty == Proved {
			require.Contains(t, result.Candidates, g.Commits[culprit])
		}
		// A search may give up on a provable answer only if it is lost among commits that do not build.
		provable := !broken[culprit] && !slices.ContainsFunc(g.Parents[culprit], func(parent int32) bool {
			return broken[int(parent)]
		})
		if provable {
			require.GreaterOrEqual(t, len(broken), manySkips)
		}
	})
}

func TestFindsWhereTheCrashEnded(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		g := randomGraph(random)
		size := len(g.Commits)
		pick := func(fits func(commit int) bool) int {
			commits := random.Perm(size)
			return commits[slices.IndexFunc(commits, fits)]
		}
		// Branches may leave before the bug, and the fix may be on one that left before the case's commit.
		bug := 1 + random.IntN(size-1)
		fix := pick(func(commit int) bool { return commit != bug && inherits(g, commit, bug) })
		crashes := func(commit int) bool { return inherits(g, commit, bug) && !inherits(g, commit, fix) }
		start := pick(crashes)
		broken := breakSome(random, size)
		delete(broken, 0)
		delete(broken, start)
		question := Question{Commit: g.Commits[start], FixedIn: "0"}
		result := run(t, g, question, func(commit int, _ bool) Behaviour {
			if broken[commit] {
				return OtherCrash
			}
			return crashesIf(crashes(commit))
		})

		if result.Commit != "" || len(broken) == 0 {
			require.Equal(t, g.Commits[fix], result.Commit)
			require.Equal(t, Proved, result.Certainty)
			return
		}
		require.Equal(t, Range, result.Outcome)
		if result.Certainty == Proved {
			require.Contains(t, result.Candidates, g.Commits[fix])
		}
	})
}

func TestAnAnswerIsProvedWhenTheCrashComesAndGoes(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		g := randomGraph(random)
		question := Question{Commit: "0"}
		result := run(t, g, question, func(int, bool) Behaviour { return crashesIf(random.IntN(2) == 0) })
		require.NotEmpty(t, result.Commit)
		requireProof(t, g, question, result)
	})
}

func TestEndings(t *testing.T) {
	t.Parallel()
	// 0 and 1 are the tips of two branches that part at 2.
	forked := newGraph([][]int32{{2}, {2}, {3}, {}})
	for name, test := range map[string]struct {
		behaviours []Behaviour
		outcome    Outcome
	}{
		"the tip still crashes":   {[]Behaviour{Crashes, Crashes, Crashes, NoCrash}, NotFixed},
		"the tip does not build":  {[]Behaviour{DoesNotBuild, Crashes, Crashes, NoCrash}, Untestable},
		"the fork does not build": {[]Behaviour{NoCrash, Crashes, DoesNotBuild, NoCrash}, Untestable},
		"the fork does not crash": {[]Behaviour{NoCrash, Crashes, NoCrash, NoCrash}, NeverCrashed},
		"the fork crashes":        {[]Behaviour{NoCrash, Crashes, Crashes, NoCrash}, Found},
	} {
		behave := func(commit int, _ bool) Behaviour { return test.behaviours[commit] }
		require.Equal(t, test.outcome, run(t, forked, Question{Commit: "1", FixedIn: "0"}, behave).Outcome, name)
	}
}

func TestGivesUpOnAHistoryThatDoesNotBuild(t *testing.T) {
	t.Parallel()
	result := run(t, line(5000), Question{Commit: "0"}, func(commit int, _ bool) Behaviour {
		if commit > 300 {
			return DoesNotBuild
		}
		return Crashes
	})
	require.Equal(t, OlderThanReproducer, result.Outcome)
	require.Equal(t, "300", result.Candidates[0])
	require.Equal(t, 4700, result.CandidateCount)
	require.LessOrEqual(t, len(result.Trials), 25)
}

func TestARightSuspectTakesTwoTrials(t *testing.T) {
	t.Parallel()
	g := line(5000)
	g.Weights[1234] = 10_000
	result := run(t, g, Question{Commit: "0"}, func(commit int, _ bool) Behaviour { return crashesIf(commit <= 1234) })
	require.Equal(t, "1234", result.Commit)
	require.Len(t, result.Trials, 2)
}

// BenchmarkMillionCommits includes loading the graph at each step, as the workflow does.
func BenchmarkMillionCommits(b *testing.B) {
	const size, culprit = 1_000_000, 654_321
	g := line(size)
	for commit := range g.Commits {
		g.Commits[commit] = fmt.Sprintf("%040d", commit)
		if commit%10 == 0 && commit+50 < size {
			g.Parents[commit] = append(g.Parents[commit], int32(commit+50))
		}
	}
	blobs, err := store.Open(b.TempDir())
	require.NoError(b, err)
	defer blobs.Close()
	journal := Journal{Blobs: blobs, ID: "large"}
	require.NoError(b, journal.SetGraph(b.Context(), g))
	for b.Loop() {
		result := run(b, g, Question{Commit: g.Commits[0]}, func(commit int, _ bool) Behaviour {
			_, err := journal.Graph(b.Context())
			require.NoError(b, err)
			return crashesIf(commit <= culprit)
		})
		require.Equal(b, g.Commits[culprit], result.Commit)
		b.ReportMetric(float64(len(result.Trials)), "trials")
	}
}
