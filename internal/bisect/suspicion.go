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

	plain := make([]float64, len(g.Commits))
	clear(g.Weights)
	sought := g.sought(question)
	for commit, id := range g.Commits {
		age := 1.0
		if question.Good == "" && question.FixedIn == "" {
			age = recentCommits / float64(recentCommits+commit)
		}
		if !sought[commit] {
			age = 1e-9
			delete(blamed, id)
		}
		plain[commit] = age * cmp.Or(sizes[id], 1)
		if len(g.Parents[commit]) > 1 {
			plain[commit] *= unlikely
		}
		if _, touches := files[id]; touches {
			files[id] *= age
			functions[id] *= age
		}
	}
	g.addWeights(plainShare, func(commit int) float64 { return plain[commit] })
	g.addWeights(fileShare, func(commit int) float64 { return files[g.Commits[commit]] })
	g.addWeights(functionShare, func(commit int) float64 { return functions[g.Commits[commit]] })
	g.addWeights(blameShare, func(commit int) float64 { return blamed[g.Commits[commit]] })
	return ctx.Err()
}

// addWeights spreads a share among the commits, in proportion to their amounts.
func (g *Graph) addWeights(share float64, amount func(commit int) float64) {
	total := 0.0
	for commit := range g.Weights {
		total += amount(commit)
	}
	if total == 0 {
		return
	}
	for commit := range g.Weights {
		g.Weights[commit] += float32(share * amount(commit) / total)
	}
}

// span returns the newest commit that may be the answer, and the commit that the answer comes after, if one is known.
func (q Question) span() (tip, floor string) {
	if q.FixedIn != "" {
		return q.FixedIn, q.Commit
	}
	return q.Commit, q.Good
}

// sought returns the commits within the question's span.
func (g *Graph) sought(question Question) set {
	tip, floor := question.span()
	numbers := g.numbersOf(question, nil)
	sought := g.ancestors(numbers[tip])
	if floor != "" {
		for _, commit := range g.ancestors(numbers[floor]).members() {
			sought[commit] = false
		}
	}
	return sought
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
	files, functions = clue{}, clue{}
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
