package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/tools/internal/linematch"
	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

const (
	// historyPatience is how long after its indexing began a search will still wait for the
	// history. Most projects' is done by then; later searches take what there is at once.
	historyPatience = 30 * time.Second
	// spareCommits is how many commits after those shown are named, one line each.
	spareCommits = 10
	// filesPerCommit is how many of a commit's matching files are shown.
	filesPerCommit = 4
	// A commit to more files than sweeping is a clean-up or an import, and seldom explains one crash.
	sweeping     = 50
	costSweeping = 3
)

// commitHit is a matching commit.
type commitHit struct {
	doc   textindex.Doc
	files []string // those whose changed lines match, nearest first
}

func (r *request) searchCommits(ctx context.Context, args []string) (Answer, error) {
	pattern, err := compile(args[0])
	if err != nil {
		return Answer{}, err
	}
	known, err := r.history.wait(ctx, time.After(historyPatience-time.Since(r.history.start().began)))
	if err != nil {
		return Answer{}, err
	}
	prefix := cleanPrefix(optional(args))
	hits, complete, err := r.scanCommits(ctx, known.commits, pattern, prefix)
	if err != nil {
		return Answer{}, err
	}
	reach, err := r.reach(ctx, known)
	if err != nil {
		return Answer{}, err
	}
	if len(hits) == 0 {
		if prefix != "" {
			prefix = " under " + text.Line(prefix, 200)
		}
		return Answer{Text: fmt.Sprintf("No commit's message or changed lines match%s. %s%s%s",
			prefix, reach, r.tree.unsearched(span{}), dialectHint(args[0]))}, nil
	}
	answer, err := r.listCommits(ctx, hits, complete, pattern, prefix)
	answer.Text += reach
	return answer, err
}

// commitPart is a message or a changed file, of the commit at a position in the ancestry.
type commitPart struct{ commit, part int32 }

// candidateParts ranks the parts that may match: a file by its distance, a message by that of its
// commit's nearest file, and equals newest first.
func (r *request) candidateParts(commits []textindex.Doc, query *textindex.Query, prefix string) (parts ranked[commitPart]) {
	for i, commit := range commits {
		if query.Misses(commit) {
			continue
		}
		cost := 0
		if commit.Parts() > sweeping {
			cost = costSweeping
		}
		for n := range commit.Parts() {
			if part := commit.Part(n); query.MayMatch(part) {
				distance, wanted := r.partDistance(commit, n, prefix)
				if wanted {
					parts.add(distance+cost, commitPart{int32(i), int32(n)})
				}
			}
		}
	}
	return parts
}

func (r *request) partDistance(commit textindex.Doc, n int, prefix string) (distance int, wanted bool) {
	from, to := n, n+1
	if n == 0 {
		from, to = 1, commit.Parts()
	}
	distance, wanted = distances, prefix == "" // a merge changes no file, and comes last
	for ; from < to; from++ {
		if path := commit.Part(from).Label(); strings.HasPrefix(path, prefix) {
			distance, wanted = min(distance, r.near.distance(path)), true
		}
	}
	return distance, wanted
}

func (r *request) scanCommits(ctx context.Context, commits []textindex.Doc, pattern *linematch.Pattern, prefix string) ([]*commitHit, bool, error) {
	query := textindex.NewQuery(pattern, "")
	candidates := r.candidateParts(commits, query, prefix)
	var hits []*commitHit
	byCommit, complete := map[int]*commitHit{}, true
	err := query.Scan(ctx, func(yield func(int, textindex.Part) bool) {
		for c := range candidates.all() {
			hit := byCommit[int(c.commit)]
			if (hit == nil || len(hit.files) < filesPerCommit) && !yield(int(c.commit), commits[c.commit].Part(int(c.part))) {
				return
			}
		}
	}, func(commit int, part textindex.Part, _ []textindex.Hit) bool {
		hit := byCommit[commit]
		if hit == nil {
			if complete = len(hits) < r.scope.Results+spareCommits; !complete {
				return false
			}
			hit = &commitHit{doc: commits[commit]}
			byCommit[commit], hits = hit, append(hits, hit)
		}
		if part.Label() != "" && len(hit.files) < filesPerCommit {
			hit.files = append(hit.files, part.Label())
		}
		return true
	})
	return hits, complete, err
}

// reach says how much of the history was searched.
func (r *request) reach(ctx context.Context, known ancestry) (string, error) {
	indexed := slices.IndexFunc(known.commits, func(d textindex.Doc) bool { return !d.Stored() })
	switch {
	case len(known.commits) == 0 || indexed == 0:
		return "The newest history is still being indexed, and was not searched. A later search may reach it.", nil
	case indexed < 0:
		return strings.TrimSpace(fmt.Sprintf("Searched all %s. %s", text.Count(len(known.commits), "commit"), known.gap)), nil
	}
	oldest, err := r.summaries(ctx, []string{idOf(known.commits[indexed-1].Key())})
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(fmt.Sprintf("Searched the newest %d of %d commits, back to %s; the rest are still being indexed. %s",
		indexed, len(known.commits), oldest[0].Date, known.gap)), nil
}

// maxGitProcesses bounds the commits that one answer reads at once.
const maxGitProcesses = 4

func (r *request) listCommits(ctx context.Context, hits []*commitHit, complete bool, pattern *linematch.Pattern, prefix string) (Answer, error) {
	ids := make([]string, len(hits))
	for i, hit := range hits {
		ids[i] = idOf(hit.doc.Key())
	}
	shown := make([]string, min(len(hits), r.scope.Results))
	var commits []Commit
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxGitProcesses)
	group.Go(func() (err error) {
		commits, err = r.summaries(ctx, ids)
		return err
	})
	for i := range shown {
		files := r.filesToShow(hits[i], prefix)
		group.Go(func() (err error) {
			shown[i], err = r.showHit(ctx, ids[i], files, pattern)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Answer{}, err
	}
	var out strings.Builder
	out.WriteString(strings.Join(shown, "\n") + "\n")
	if rest := commits[len(shown):]; len(rest) > 0 {
		out.WriteString("These match too; read one with show_commit(id):\n")
		for _, commit := range rest {
			fmt.Fprintln(&out, commit.line())
		}
	}
	if !complete {
		out.WriteString("Farther and older commits match too. To narrow it, tighten the pattern or give search_commits a path prefix as its second argument.\n")
	}
	return Answer{Text: out.String(), Commits: commits[:len(shown)], More: len(hits) > len(shown)}, nil
}

// showHit leaves out the diff of an import, which is the code itself and tells nothing of why it is so.
func (r *request) showHit(ctx context.Context, id string, files selection, pattern *linematch.Pattern) (string, error) {
	if files.changed > sweeping {
		if first, err := r.firstCommits(ctx, []string{id}); err != nil {
			return "", err
		} else if len(first) > 0 {
			message, err := r.excerpt(ctx, id, selection{}, pattern, r.scope.CommitLines/3)
			return message + fmt.Sprintf("[this history starts here, with an import of %d files; search_code searches them]\n", files.changed), err
		}
	}
	return r.excerpt(ctx, id, files, pattern, r.scope.CommitLines)
}

// filesToShow chooses a commit's matching files, or all under the prefix if they are few. If only the message matches, it takes the nearest.
func (r *request) filesToShow(hit *commitHit, prefix string) selection {
	var nearest ranked[string]
	for n := 1; n < hit.doc.Parts(); n++ {
		if path := hit.doc.Part(n).Label(); strings.HasPrefix(path, prefix) {
			nearest.add(r.near.distance(path), path)
		}
	}
	changed := slices.Collect(nearest.all())
	chosen := selection{paths: hit.files, changed: hit.doc.Parts() - 1, messageOnly: strings.HasSuffix(hit.doc.Key(), messageOnly)}
	if len(changed) <= filesPerCommit {
		chosen.paths = changed
	} else if len(hit.files) == 0 {
		chosen.paths = changed[:filesPerCommit]
	}
	return chosen
}
