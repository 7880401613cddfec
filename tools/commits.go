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
	// historyWait is how long after its indexing began a search will still wait for the
	// history. Most projects' is done by then; later searches take what there is at once.
	historyWait = 30 * time.Second
	// spareCommits is how many commits after those shown are named, one line each.
	spareCommits = 10
	// filesPerCommit is how many of a commit's matching files are shown.
	filesPerCommit = 4
	// A commit to more files than largeCommit is a clean-up or an import, and seldom explains one crash.
	largeCommit     = 50
	costLargeCommit = 3
	// maxGitProcesses bounds the commits that one answer reads at once.
	maxGitProcesses = 4
)

// commitHit is a matching commit.
type commitHit struct {
	doc   textindex.Doc
	files []string // those whose changed lines match, nearest first
}

// commitHits is the matching commits that a scan read.
type commitHits struct {
	hits     []*commitHit // nearest first
	complete bool         // false if further commits match
}

func (r *request) searchCommits(ctx context.Context, args []string) (Answer, error) {
	pattern, err := compile(args[0])
	if err != nil {
		return Answer{}, err
	}
	indexing := r.history.start()
	known, err := r.history.wait(ctx, time.After(historyWait-time.Since(indexing.began)))
	if err != nil {
		return Answer{}, err
	}
	prefix := cleanPrefix(prefixArg(args))
	found, err := r.scanCommits(ctx, known.commits, pattern, prefix)
	if err != nil {
		return Answer{}, err
	}
	coverage, err := r.coverage(ctx, known)
	if err != nil {
		return Answer{}, err
	}
	if len(found.hits) == 0 {
		place := ""
		if prefix != "" {
			place = " under " + text.Line(prefix, maxQuote)
		}
		return Answer{Text: fmt.Sprintf("No commit's message or changed lines match%s. %s%s%s",
			place, coverage, r.tree.unsearchedSubmodules(), dialectHint(args[0]))}, nil
	}
	answer, err := r.listCommits(ctx, found, pattern, prefix)
	if err != nil {
		return Answer{}, err
	}
	answer.Text += coverage
	return answer, nil
}

// commitPart is a message or a changed file, of the commit at a position in the ancestry.
type commitPart struct{ commit, part int32 }

// candidateParts ranks the parts that may match by their distance, and equals newest first.
func (r *request) candidateParts(commits []textindex.Doc, query *textindex.Query, prefix string) buckets[commitPart] {
	var parts buckets[commitPart]
	for i, commit := range commits {
		if query.Misses(commit) {
			continue
		}
		cost := 0
		if commit.Parts() > largeCommit {
			cost = costLargeCommit
		}
		for n := range commit.Parts() {
			if !query.MayMatch(commit.Part(n)) {
				continue
			}
			if distance, underPrefix := r.partDistance(commit, n, prefix); underPrefix {
				parts.add(distance+cost, commitPart{int32(i), int32(n)})
			}
		}
	}
	return parts
}

// partDistance returns the distance of a commit's nth part. Part 0, the message, is as near as the nearest file.
// A merge changes no file, and so comes last.
func (r *request) partDistance(commit textindex.Doc, n int, prefix string) (distance int, underPrefix bool) {
	first := n
	last := n
	if n == 0 {
		first = 1
		last = commit.Parts() - 1
	}
	distance = distances
	underPrefix = prefix == ""
	for part := first; part <= last; part++ {
		if path := commit.Part(part).Label(); strings.HasPrefix(path, prefix) {
			distance = min(distance, r.proximity.distance(path))
			underPrefix = true
		}
	}
	return distance, underPrefix
}

func (r *request) scanCommits(
	ctx context.Context, commits []textindex.Doc, pattern *linematch.Pattern, prefix string,
) (commitHits, error) {
	query := textindex.NewQuery(pattern, "")
	candidates := r.candidateParts(commits, query, prefix)
	byCommit := map[int]*commitHit{}
	parts := func(yield func(int, textindex.Part) bool) {
		for c := range candidates.all() {
			if hit := byCommit[int(c.commit)]; hit != nil && len(hit.files) >= filesPerCommit {
				continue
			}
			if !yield(int(c.commit), commits[c.commit].Part(int(c.part))) {
				return
			}
		}
	}
	found := commitHits{complete: true}
	err := query.Scan(ctx, parts, func(commit int, part textindex.Part, _ []textindex.Hit) bool {
		hit := byCommit[commit]
		if hit == nil {
			if len(found.hits) >= r.scope.Results+spareCommits {
				found.complete = false
				return false
			}
			hit = &commitHit{doc: commits[commit]}
			byCommit[commit] = hit
			found.hits = append(found.hits, hit)
		}
		if part.Label() != "" && len(hit.files) < filesPerCommit {
			hit.files = append(hit.files, part.Label())
		}
		return true
	})
	return found, err
}

// coverage says how much of the history was searched.
func (r *request) coverage(ctx context.Context, known ancestry) (string, error) {
	total := len(known.commits)
	indexed := slices.IndexFunc(known.commits, func(d textindex.Doc) bool { return !d.Stored() })
	if total == 0 || indexed == 0 {
		return "The newest history is still being indexed, and was not searched. A later search may reach it.", nil
	}
	if indexed < 0 {
		return strings.TrimSpace(fmt.Sprintf("Searched all %s. %s", text.Count(total, "commit"), known.gap)), nil
	}
	oldest, err := r.summaries(ctx, []string{commitID(known.commits[indexed-1].Key())})
	if err != nil {
		return "", err
	}
	const partly = "Searched the newest %d of %d commits, back to %s; the rest are still being indexed. %s"
	return strings.TrimSpace(fmt.Sprintf(partly, indexed, total, oldest[0].Date, known.gap)), nil
}

// listCommits shows the first commits, and names the rest.
func (r *request) listCommits(
	ctx context.Context, found commitHits, pattern *linematch.Pattern, prefix string,
) (Answer, error) {
	ids := make([]string, len(found.hits))
	for i, hit := range found.hits {
		ids[i] = commitID(hit.doc.Key())
	}
	listings := make([]string, min(len(ids), r.scope.Results))
	var commits []Commit
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxGitProcesses)
	group.Go(func() (err error) {
		commits, err = r.summaries(ctx, ids)
		return err
	})
	for i := range listings {
		files := r.filesToShow(found.hits[i], prefix) // here, since r.proximity cannot be shared
		group.Go(func() (err error) {
			listings[i], err = r.listHit(ctx, ids[i], files, pattern)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Answer{}, err
	}
	var out strings.Builder
	out.WriteString(strings.Join(listings, "\n") + "\n")
	rest := commits[len(listings):]
	if len(rest) > 0 {
		out.WriteString("These match too; read one with show_commit(id):\n")
	}
	for _, commit := range rest {
		fmt.Fprintln(&out, commit.line())
	}
	if !found.complete {
		fmt.Fprintln(&out, "Farther and older commits match too.", narrowingHint("search_commits"))
	}
	return Answer{Text: out.String(), Commits: commits[:len(listings)], More: len(rest) > 0}, nil
}

// listHit lists a matching commit. It leaves out the diff of an import, which is the code itself
// and tells nothing of why it is so.
func (r *request) listHit(
	ctx context.Context, id string, files commitFiles, pattern *linematch.Pattern,
) (string, error) {
	if files.total > largeCommit {
		roots, err := r.rootCommits(ctx, []string{id})
		if err != nil {
			return "", err
		}
		if len(roots) > 0 {
			return r.listImport(ctx, id, files.total, pattern)
		}
	}
	return r.listCommit(ctx, id, files, pattern, r.scope.CommitLines)
}

func (r *request) listImport(ctx context.Context, id string, files int, pattern *linematch.Pattern) (string, error) {
	message, err := r.listCommit(ctx, id, commitFiles{}, pattern, r.scope.CommitLines/3)
	if err != nil {
		return "", err
	}
	const note = "[this history starts here, with an import of %d files; search_code searches them]\n"
	return message + fmt.Sprintf(note, files), nil
}

// filesToShow chooses a commit's matching files, or all under the prefix if they are few.
// If only the message matches, it takes the nearest.
func (r *request) filesToShow(hit *commitHit, prefix string) commitFiles {
	changed := make([]string, hit.doc.Parts()-1)
	for i := range changed {
		changed[i] = hit.doc.Part(1 + i).Label()
	}
	nearest := r.proximity.nearestFirst(changed, prefix)
	files := commitFiles{
		paths:       hit.files,
		total:       len(changed),
		messageOnly: strings.HasSuffix(hit.doc.Key(), messageOnly),
	}
	if len(nearest) <= filesPerCommit || len(hit.files) == 0 {
		files.paths = nearest[:min(len(nearest), filesPerCommit)]
	}
	return files
}
