package bisect

import (
	"cmp"
	"context"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/filekind"
	"github.com/code-researcher/code-researcher/internal/git"
)

// Each kind of clue gets a share of the weight. The plain share bounds the cost of wrong clues at about two builds.
const (
	plainShare    = 0.2
	fileShare     = 0.15
	functionShare = 0.3
	blameShare    = 0.35
)

const (
	// clueTime bounds each look at the history. It reads the newest commits first, and keeps what it has by then.
	clueTime = 20 * time.Second
	// framesPerStack is how many frames of each stack are followed up.
	framesPerStack = 6
	// blamedLines is how far blame looks on each side of a frame's line.
	blamedLines = 12
	// With no good commit, weights fall with age, and are halved after recentCommits. So the search gallops back.
	recentCommits = 100
	// unlikely scales a merge, and a commit that changes no code. Either may yet be the answer.
	unlikely = 0.03
	// excluded scales a commit outside the question's span. It matters only if the good commit turns out to crash.
	excluded = 1e-12
	// fixBonus scales a commit whose message reads like a fix, when a fix is sought.
	fixBonus = 4
)

var fixWords = regexp.MustCompile(`(?i)\b(fix|bug|crash|leak|overflow|overrun|segfault|avoid|prevent|check|revert|` +
	`fuzz|CVE-|after.free|double.free|bounds|null)`)

// clue gives each commit, by its id, an amount of suspicion. Only the proportions matter.
type clue map[string]float64

// place is a frame in the repository. Its weight falls with its distance from the crash.
type place struct {
	crash.Frame
	weight float64
	// name matches the function's name as a word. It is nil if the frame has none.
	name *regexp.Regexp
}

// Weigh sets the weights by what the history says about a crash, whose report must have been localized.
// Weights only order the search, so a look that fails or takes too long is done without.
func (g *Graph) Weigh(ctx context.Context, repo *git.Repo, question Question, report *crash.Report) error {
	w := weigher{repo: repo, question: question, places: placesOf(report)}
	sizes := w.sizes(ctx)
	files, functions := w.touches(ctx)
	blamed := w.blame(ctx)

	scales := g.scales(question)
	clear(g.Weights)
	g.addWeights(plainShare, scales, func(commit int) float64 {
		if len(g.Parents[commit]) > 1 {
			return unlikely
		}
		return cmp.Or(sizes[g.Commits[commit]], 1)
	})
	g.addWeights(fileShare, scales, func(commit int) float64 { return files[g.Commits[commit]] })
	g.addWeights(functionShare, scales, func(commit int) float64 { return functions[g.Commits[commit]] })
	g.addWeights(blameShare, scales, func(commit int) float64 { return blamed[g.Commits[commit]] })
	return ctx.Err()
}

// addWeights spreads a share among the commits, in proportion to their scaled amounts.
// It withholds the share if those come to next to nothing, as when all the suspects are outside the span.
func (g *Graph) addWeights(share float64, scales []float64, amount func(commit int) float64) {
	total := math.Sqrt(excluded)
	for commit, scale := range scales {
		total += scale * amount(commit)
	}
	for commit, scale := range scales {
		g.Weights[commit] += float32(share * scale * amount(commit) / total)
	}
}

// span returns the newest commit that may be the answer, and the commit that the answer comes after, if one is known.
func (q Question) span() (tip, floor string) {
	if q.FixedIn != "" {
		return q.FixedIn, q.Commit
	}
	return q.Commit, q.Good
}

// scales says how likely each commit is to be the answer by its place in the history alone.
func (g *Graph) scales(question Question) []float64 {
	tip, floor := question.span()
	numbers := g.numbersOf(question, nil)
	scales := slices.Repeat([]float64{excluded}, len(g.Commits))
	for age, commit := range g.ancestors(numbers[tip]).members() {
		scales[commit] = 1
		if floor == "" {
			scales[commit] = recentCommits / float64(recentCommits+age)
		}
	}
	if floor != "" {
		for _, commit := range g.ancestors(numbers[floor]).members() {
			scales[commit] = excluded
		}
	}
	return scales
}

func placesOf(report *crash.Report) []place {
	var places []place
	for number, stack := range report.Stacks {
		frames := slices.DeleteFunc(slices.Clone(stack.Frames), func(f crash.Frame) bool {
			return f.Runtime || !f.InRepo
		})
		for depth, frame := range frames[:min(len(frames), framesPerStack)] {
			p := place{Frame: frame, weight: 1 / float64((1+depth)*(1+number))}
			if frame.Name() != "" {
				p.name = regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.ToValidUTF8(frame.Name(), "")) + `\b`)
			}
			places = append(places, p)
		}
	}
	return places
}

type weigher struct {
	repo     *git.Repo
	question Question
	places   []place
}

// read calls each for the commits within the question's span, for up to clueTime.
func (w weigher) read(ctx context.Context, options []string, each func(change git.Change, bonus float64)) {
	ctx, cancel := context.WithTimeout(ctx, clueTime)
	defer cancel()
	tip, floor := w.question.span()
	revisions := []string{tip}
	if floor != "" {
		revisions = append(revisions, "^"+floor)
	}
	_ = w.repo.Changes(ctx, revisions, options, func(change git.Change) { // see Weigh
		if w.question.FixedIn != "" && fixWords.MatchString(change.Message) {
			each(change, fixBonus)
		} else {
			each(change, 1)
		}
	})
}

// sizes suspects a commit by how many files of code it changes. One such file gives 1.
func (w weigher) sizes(ctx context.Context) clue {
	sizes := clue{}
	w.read(ctx, []string{"--name-only"}, func(change git.Change, bonus float64) {
		count := 0
		for path := range strings.SplitSeq(change.Diff, "\n") {
			if kind := filekind.ByName(path); kind.HoldsC() || kind == filekind.Assembly || kind == filekind.Build {
				count++
			}
		}
		sizes[change.Commit] = bonus * max(unlikely, math.Log2(float64(1+count)))
	})
	return sizes
}

// touches suspects the commits that change the frames' files, and those of them that name the frames' functions:
// in a changed line, in the heading of a hunk, or in the message.
func (w weigher) touches(ctx context.Context) (files, functions clue) {
	files = clue{}
	functions = clue{}
	paths := map[string]float64{}
	for _, p := range w.places {
		paths[p.File] = max(paths[p.File], p.weight)
	}
	if len(paths) == 0 {
		return files, functions
	}
	names := slices.Sorted(maps.Keys(paths))
	options := append([]string{"--full-history", "--patch", "--unified=0", "--no-prefix", "--"}, names...)
	w.read(ctx, options, func(change git.Change, bonus float64) {
		for _, path := range names {
			if strings.Contains(change.Diff, "diff --git "+path+" ") {
				files[change.Commit] += bonus * paths[path]
			}
		}
		for _, p := range w.places {
			if p.name != nil && (p.name.MatchString(change.Diff) || p.name.MatchString(change.Message)) {
				functions[change.Commit] += bonus * p.weight
			}
		}
	})
	return files, functions
}

// blame suspects the commits that wrote the frames' lines, and less so the lines around them.
func (w weigher) blame(ctx context.Context) clue {
	blamed := clue{}
	if w.question.FixedIn != "" {
		return blamed
	}
	ctx, cancel := context.WithTimeout(ctx, clueTime)
	defer cancel()
	for _, p := range w.places {
		if p.Line == 0 {
			continue
		}
		from := max(1, p.Line-blamedLines)
		runs, _ := w.repo.Blame(ctx, w.question.Commit, p.File, from, p.Line+blamedLines) // see Weigh
		// A commit counts once for each frame, by its nearest line.
		nearest := clue{}
		for _, run := range runs {
			distance := max(0, run.From-p.Line, p.Line-run.To)
			nearest[run.Commit] = max(nearest[run.Commit], p.weight/float64(1+distance))
		}
		for commit, amount := range nearest {
			blamed[commit] += amount
		}
	}
	return blamed
}
