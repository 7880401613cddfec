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
// They have not been tried on a real clone.
var backports = []string{"1d489151e9f9", "82880283d7fc", "52a9dab6d892"}

// openRecord makes a case of a record, at the parent of its fix.
func (p Pinner) openRecord(ctx context.Context, e Entry) (pinned config.Pinned, fix givenFix, err error) {
	template, err := config.NewTemplate("", p.Keys)
	if err != nil {
		return pinned, fix, err
	}
	// The commit is looked for first, so that a wrong clone costs no download.
	parent, err := config.Case{Repo: template.Keys.Repo, Commit: e.record.Parent}.Pin(ctx, p.State, p.Blobs)
	if err != nil {
		return pinned, fix, err
	}
	repo, err := parent.Repository(ctx, p.State)
	if err != nil {
		return pinned, fix, err
	}
	backported, err := p.backportFiles(ctx, repo, parent.Commit)
	if err != nil {
		return pinned, fix, err
	}
	kernel := *cmp.Or(template.Keys.Kernel, &config.Kernel{})
	kernel.Patches = slices.Concat(backported, kernel.Patches)
	report, err := p.layOut(ctx, *e.record, &kernel)
	if err != nil {
		return pinned, fix, err
	}
	pinned, err = template.Pin(ctx, p.State, p.Blobs, func(c *config.Case) {
		c.Commit = parent.Commit
		c.Crash = report
		c.Kernel = &kernel
	})
	if err != nil {
		return pinned, fix, err
	}
	return pinned, fixOf(ctx, *e.record, repo), nil
}

// fixOf takes the message from the clone, since few records have it.
func fixOf(ctx context.Context, r kbench.Record, repo *git.Repo) givenFix {
	fix := givenFix{message: r.Message, commit: r.FixCommit}
	if r.Patch != "" {
		fix.diff = []byte(r.Patch)
	}
	if fix.message == "" && fix.commit != "" {
		// A clone may lack the fix, which then has no message.
		message, _ := repo.Output(ctx, "show", "--no-patch", "--format=%B", fix.commit, "--")
		fix.message = string(bytes.TrimSpace(message))
	}
	return fix
}

// backportFiles returns a patch file for each backport that the clone has and the commit can take.
func (p Pinner) backportFiles(ctx context.Context, repo *git.Repo, commit string) (paths []string, err error) {
	readFile := func(path string) ([]byte, error) { return repo.ReadFile(ctx, commit, path) }
	var taken []byte
	for _, id := range backports {
		diff, _ := repo.Output(ctx, "diff-tree", "--patch", "--no-commit-id", id, "--", "tools") // a clone may lack it
		if len(diff) == 0 {
			continue
		}
		_, err := patch.Preview(ctx, slices.Concat(taken, diff), readFile)
		if _, refused := errors.AsType[*patch.Refusal](err); refused {
			continue
		}
		if err != nil {
			return nil, err
		}
		path, err := p.cachedFile(ctx, id+".patch", kbench.Text{Content: string(diff)})
		if err != nil {
			return nil, err
		}
		taken = append(taken, diff...)
		paths = append(paths, path)
	}
	return paths, nil
}

// layOut gives the kernel the record's files, and returns the path of its report if that can be read.
// It prefers the C reproducer, which needs nothing of syzkaller.
func (p Pinner) layOut(ctx context.Context, r kbench.Record, kernel *config.Kernel) (report string, err error) {
	name := "repro.c"
	reproducer := r.CReproducer
	if !reproducer.Given() {
		name = "repro.syz"
		reproducer = r.SyzReproducer
		if kernel.SyzExecprog == "" || kernel.SyzExecutor == "" {
			return "", fault.Setup("the record has only a syz reproducer; " +
				"add --kernel-syz-execprog and --kernel-syz-executor")
		}
	}
	if kernel.Reproducer, err = p.cachedFile(ctx, name, reproducer); err != nil {
		return "", err
	}
	if kernel.Config, err = p.cachedFile(ctx, "kernel.config", r.Config); err != nil {
		return "", err
	}
	if !r.Report.Given() {
		return "", nil
	}
	if report, err = p.cachedFile(ctx, "report.txt", r.Report); err != nil {
		return "", err
	}
	content, err := os.ReadFile(report)
	if err != nil {
		return "", err
	}
	if !isCrashReport(content) {
		return "", nil // the case then takes the first crash that it reproduces as its own
	}
	return report, nil
}

func isCrashReport(content []byte) bool {
	_, err := crash.Parse(bytes.NewReader(content))
	return err == nil
}

// bugLink is the comment with which syzbot heads a reproducer. It leads to the bug's page, which names the fix.
var bugLink = regexp.MustCompile(`(?m)^(//|#) https?://\S+/bug\?\S+\r?\n`)

// cachedFile returns the path of a text, which is downloaded at most once.
func (p Pinner) cachedFile(ctx context.Context, name string, source kbench.Text) (string, error) {
	key, err := store.Key([]string{name, source.Link, source.Content})
	if err != nil {
		return "", err
	}
	dir := p.State.Join(state.Downloads, key)
	return filepath.Join(dir, name), state.MakeOnce(ctx, dir, func(draft string) (err error) {
		content := []byte(source.Content)
		if source.Content == "" {
			if content, err = p.Download(ctx, source.Link); err != nil {
				return err
			}
		}
		if err := os.MkdirAll(draft, 0o755); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(draft, name), bugLink.ReplaceAll(content, nil), 0o644)
	})
}
