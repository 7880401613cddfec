package suite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/starter/internal/suite/kbench"
)

// backports mend the kernel's own build tools, objtool and libsubcmd, for today's compilers. None changes the kernel.
var backports = []string{"1d489151e9f9", "82880283d7fc", "52a9dab6d892"}

// openRecord makes a case of a record, at the parent of its fix.
func (p Pinner) openRecord(ctx context.Context, e Entry) (pinned config.Pinned, fix knownFix, err error) {
	template, err := config.NewTemplate("", p.Keys)
	if err != nil {
		return pinned, fix, err
	}
	// The commit is looked for first, so that a wrong clone costs no download.
	at, err := config.Case{Repo: template.Keys.Repo, Commit: e.record.Parent}.Pin(ctx, p.State, p.Blobs)
	if err != nil {
		return pinned, fix, err
	}
	repo, err := at.Repository(ctx, p.State)
	if err != nil {
		return pinned, fix, err
	}
	kernel := *cmp.Or(template.Keys.Kernel, &config.Kernel{})
	mends, err := p.backports(ctx, repo, at.Commit)
	if kernel.Patches = slices.Concat(mends, kernel.Patches); err != nil {
		return pinned, fix, err
	}
	report, err := p.layOut(ctx, *e.record, &kernel)
	if err != nil {
		return pinned, fix, err
	}
	pinned, err = template.Pin(ctx, p.State, p.Blobs, func(c *config.Case) { c.Commit, c.Crash, c.Kernel = at.Commit, report, &kernel })
	return pinned, fixOf(ctx, *e.record, repo), err
}

// fixOf takes the message from the clone, since few records have it.
func fixOf(ctx context.Context, r kbench.Record, repo *git.Repo) knownFix {
	fix := knownFix{message: r.Message, commit: r.FixCommit}
	if r.Patch != "" {
		fix.diff = []byte(r.Patch)
	}
	if fix.message == "" && fix.commit != "" {
		message, _ := repo.Output(ctx, "show", "--no-patch", "--format=%B", fix.commit, "--") // a clone may lack the fix
		fix.message = string(bytes.TrimSpace(message))
	}
	return fix
}

// backports returns a patch file for each mend that the clone has and the commit can take.
func (p Pinner) backports(ctx context.Context, repo *git.Repo, commit string) (paths []string, err error) {
	var taken []byte
	for _, id := range backports {
		diff, _ := repo.Output(ctx, "diff-tree", "--patch", "--no-commit-id", id, "--", "tools") // a clone may lack it
		if len(diff) == 0 {
			continue
		}
		_, err := patch.Preview(ctx, slices.Concat(taken, diff), func(path string) ([]byte, error) { return repo.ReadFile(ctx, commit, path) })
		if _, refused := errors.AsType[*patch.Refusal](err); refused {
			continue
		} else if err != nil {
			return nil, err
		}
		path, err := p.file(ctx, id+".patch", kbench.Text{Content: string(diff)})
		if err != nil {
			return nil, err
		}
		taken, paths = append(taken, diff...), append(paths, path)
	}
	return paths, nil
}

// layOut gives the kernel the record's files, and returns the path of its report if that can be read.
// It prefers the C reproducer, which needs nothing of syzkaller.
func (p Pinner) layOut(ctx context.Context, r kbench.Record, kernel *config.Kernel) (report string, err error) {
	name, reproducer := "repro.c", r.CReproducer
	if !reproducer.Given() {
		name, reproducer = "repro.syz", r.SyzReproducer
		if kernel.SyzExecprog == "" || kernel.SyzExecutor == "" {
			return "", fault.Setup("the record has only a syz reproducer; add --kernel-syz-execprog and --kernel-syz-executor")
		}
	}
	if kernel.Reproducer, err = p.file(ctx, name, reproducer); err != nil {
		return "", err
	}
	if kernel.Config, err = p.file(ctx, "kernel.config", r.Config); err != nil || !r.Report.Given() {
		return "", err
	}
	if report, err = p.file(ctx, "report.txt", r.Report); err != nil {
		return "", err
	}
	content, err := os.ReadFile(report)
	if _, unread := crash.Parse(bytes.NewReader(content)); unread != nil {
		report = "" // the first crash will be the one
	}
	return report, err
}

// bugLink is the comment with which syzbot heads a reproducer. It leads to the bug's page, which names the fix.
var bugLink = regexp.MustCompile(`(?m)^(//|#) https?://\S+/bug\?\S+\r?\n`)

// file returns the path of a text, which is downloaded at most once.
func (p Pinner) file(ctx context.Context, name string, from kbench.Text) (string, error) {
	key, err := store.Key([]string{name, from.Link, from.Content})
	if err != nil {
		return "", err
	}
	dir := p.State.Join(state.Downloads, key)
	return filepath.Join(dir, name), state.MakeOnce(ctx, dir, func(draft string) (err error) {
		content := []byte(from.Content)
		if from.Content == "" {
			if content, err = p.Download(ctx, from.Link); err != nil {
				return err
			}
		}
		return errors.Join(os.MkdirAll(draft, 0o755), os.WriteFile(filepath.Join(draft, name), bugLink.ReplaceAll(content, nil), 0o644))
	})
}
