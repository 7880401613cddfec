package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/git"
)

var firstBad = regexp.MustCompile(`(?m)^([0-9a-f]{8})[0-9a-f]+ is the first bad commit`)

// measureGit scores `git bisect run`, and apart from that the search for the good commit that it needs.
// The build of the case's own commit, which shows what the crash looks like, is timed with that search.
func measureGit(ctx context.Context, casePath, scratch string) (bisection, finding score, err error) {
	c, err := config.Load(casePath, config.Case{})
	if err != nil {
		return bisection, finding, err
	}
	w := workspace{scratch: scratch, casePath: casePath, Case: c}
	if err := w.clone(ctx); err != nil {
		return bisection, finding, err
	}
	begin := time.Now()
	if _, err := w.judge(ctx); err != nil {
		return bisection, finding, err
	}
	bad, good, err := w.findEnds(ctx)
	finding = score{builds: w.builds() - 1, took: time.Since(begin)}
	if err != nil || good == "" {
		return score{answer: "no good commit"}, finding, err
	}
	self, err := os.Executable()
	if err != nil {
		return bisection, finding, err
	}
	begin = time.Now()
	if _, err := w.git(ctx, "bisect", "start", bad, good); err != nil {
		return bisection, finding, err
	}
	out, err := w.git(ctx, "bisect", "run", self, "-step", scratch, casePath)
	bisection = score{builds: w.builds() - 1 - finding.builds, took: time.Since(begin)}
	if match := firstBad.FindStringSubmatch(out); match != nil {
		bisection.answer = match[1]
	} else if strings.Contains(out, "only 'skip'ped commits left") {
		bisection.answer = "a range"
	} else {
		return bisection, finding, errors.Join(err, errors.New(out))
	}
	return bisection, finding, nil
}

// workspace is a clone in which git moves from commit to commit, and the case's commands build in place.
type workspace struct {
	config.Case
	scratch, casePath string
}

func (w workspace) path(name string) string { return filepath.Join(w.scratch, name) }

func (w workspace) git(ctx context.Context, args ...string) (string, error) {
	out, err := (&git.Repo{Dir: w.path("src")}).Output(ctx, args...)
	return strings.TrimSpace(string(out)), err
}

func (w workspace) clone(ctx context.Context) error {
	repo, err := git.Open(ctx, w.Repo)
	if err != nil {
		return err
	}
	commit, err := repo.Resolve(ctx, cmp.Or(w.Commit, "HEAD"))
	if err != nil {
		return err
	}
	clone := exec.CommandContext(ctx, "git", "clone", "--quiet", "--shared", "--no-checkout", w.Repo, w.path("src"))
	if out, err := clone.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	_, err = w.git(ctx, "checkout", "--quiet", "--detach", commit)
	return err
}

// findEnds does as a maintainer would: it tries the last release, then the 2nd, 4th and 8th last, and so on.
// Before the first release it steps back through commits in the same way.
// A commit that crashes becomes the bad end. good is empty if none is good.
func (w workspace) findEnds(ctx context.Context) (bad, good string, err error) {
	if bad, err = w.git(ctx, "rev-parse", "HEAD"); err != nil {
		return "", "", err
	}
	// Stepping back one commit at first would waste builds.
	const firstStride = 32
	for _, pass := range []struct {
		options []string
		first   int
	}{
		{[]string{"--topo-order", "--simplify-by-decoration", "--decorate-refs=refs/tags"}, 1},
		{[]string{"--first-parent"}, firstStride},
	} {
		listed, err := w.git(ctx, slices.Concat([]string{"log", "--format=%H", bad + "^@"}, pass.options)...)
		if err != nil {
			return "", "", err
		}
		if bad, good, err = w.gallop(ctx, bad, strings.Fields(listed), pass.first); err != nil || good != "" {
			return bad, good, err
		}
	}
	return bad, "", nil
}

// gallop tries some commits, newest first, with strides that double, until one is good.
func (w workspace) gallop(ctx context.Context, bad string, commits []string, first int) (_, good string, err error) {
	tried := 0
	for back := first; tried < len(commits); back *= 2 {
		tried = min(back, len(commits))
		commit := commits[tried-1]
		if _, err := w.git(ctx, "checkout", "--quiet", "--force", "--detach", commit); err != nil {
			return "", "", err
		}
		status, err := w.judge(ctx)
		if err != nil || status == statusGood {
			return bad, commit, err
		}
		if status == statusBad {
			bad = commit
		}
	}
	return bad, "", nil
}
