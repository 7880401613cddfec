package config

import (
	"bufio"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/git/mirror"
	"github.com/code-researcher/code-researcher/internal/image"
	"github.com/code-researcher/code-researcher/internal/input"
	"github.com/code-researcher/code-researcher/internal/kernel/kbuild"
	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// maxPreamble is how much of a log is searched for the lines of a mail that say who reported the crash.
const maxPreamble = 64 << 10

// Pinned is a case that no longer depends on the files around it. Commit is a full commit id, and
// the keys that named files now name entries of Files.
type Pinned struct {
	Case
	// Project is a short name for the repository.
	Project string `json:"project"`
	// Files is the snapshot that commands see as $CASE_DIR.
	Files map[string]File `json:"files,omitempty"`
	// ImagePin is what the case's image was when the case was pinned.
	ImagePin image.Pin `json:"image_pin,omitzero"`
	// Reported holds the crash.Report that the user gave, if any.
	Reported store.Ref `json:"reported,omitempty"`
	// Narrowed says that the kernel's configuration is cut down to what that crash needs, for as long as it comes.
	Narrowed bool `json:"narrowed,omitempty"`
	// OtherTitles are those under which others have seen the crash.
	OtherTitles []string `json:"other_titles,omitempty"`
	// ReportedBy and Closes are what that report says of its own origin.
	ReportedBy string   `json:"reported_by,omitempty"`
	Closes     string   `json:"closes,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
}

// File is one file of a snapshot.
type File struct {
	Content    store.Ref `json:"content"`
	Executable bool      `json:"executable,omitempty"`
}

// Pin fixes the case's commit and its image, and copies its files into the store.
func (c Case) Pin(ctx context.Context, dir state.Dir, blobs *store.Store) (Pinned, error) {
	for _, mount := range c.Mounts {
		if _, err := os.Stat(mount); err != nil {
			return Pinned{}, fault.Setup("%v; correct the case's `mounts`", err)
		}
	}
	pinned := Pinned{Case: c}
	if err := pinned.storeReport(ctx, blobs); err != nil {
		return Pinned{}, err
	}
	if err := pinned.pinCommit(ctx, dir); err != nil {
		return Pinned{}, err
	}
	if err := pinned.pinImage(ctx, blobs); err != nil {
		return Pinned{}, err
	}
	if err := pinned.snapshot(ctx, blobs); err != nil {
		return pinned, err // the warnings so far are of use even with an error
	}
	var err error
	pinned.Narrowed, err = pinned.isWorthNarrowing(ctx, blobs)
	return pinned, err
}

// largeConfig is more options than a defconfig turns on.
const largeConfig = 2000

// isWorthNarrowing leaves out a guest on a disk image, whose needs are not known.
func (p Pinned) isWorthNarrowing(ctx context.Context, blobs *store.Store) (bool, error) {
	k := p.Kernel
	if k == nil || k.WholeConfig || k.Base != "" || k.Image != "" || k.Reproducer == "" || p.Reported == "" {
		return false, nil
	}
	content, err := blobs.Get(ctx, p.Files[k.Config].Content)
	return len(kbuild.ParseConfig(content).On()) > largeConfig, err
}

// Repository is State.Repository, for a caller that has no store open.
func (p Pinned) Repository(ctx context.Context, dir state.Dir) (*git.Repo, error) {
	blobs, err := store.FromEnv(ctx, dir.Join(state.Store))
	if err != nil {
		return nil, err
	}
	defer blobs.Close()
	return State{Dir: dir, Blobs: blobs}.Repository(ctx, p)
}

// openOrigin opens the repository that the case names, or this machine's mirror of it if that is a URL.
func (p Pinned) openOrigin(ctx context.Context, dir state.Dir) (*git.Repo, error) {
	switch {
	case !isURL(p.Repo):
		return git.Open(ctx, p.Repo)
	case p.mirrorFamily() != "":
		return mirror.OpenShared(ctx, dir, p.mirrorFamily(), p.Repo, p.Commit)
	}
	return mirror.Open(ctx, dir, p.Repo, p.Commit)
}

// mirrorFamily names the one mirror that the kernel's many trees share. It is empty for any other project.
func (p Pinned) mirrorFamily() string {
	if p.Kernel != nil {
		return "linux"
	}
	return ""
}

// Share lets other machines open a repository and an image that were named by their paths, if they share the store.
// It sends only what the store lacks, and must be called on the machine that has them.
func (p Pinned) Share(ctx context.Context, blobs *store.Store) error {
	if !store.Shared() {
		return nil
	}
	if err := p.ImagePin.Share(ctx, blobs); err != nil || isURL(p.Repo) {
		return err
	}
	return mirror.Send(ctx, blobs, p.Repo, p.Commit)
}

func (p *Pinned) pinImage(ctx context.Context, blobs *store.Store) (err error) {
	if p.Image != "" {
		p.ImagePin, err = image.Resolve(ctx, blobs, p.Image)
	}
	return err
}

func (p *Pinned) pinCommit(ctx context.Context, dir state.Dir) error {
	if p.Commit == "" {
		p.Commit = "HEAD"
	}
	repo, err := p.openOrigin(ctx, dir)
	if err != nil {
		return err
	}
	if !isURL(p.Repo) {
		if !sameFile(p.Repo, repo.Dir) {
			return fault.Setup("%s is not a repository but a folder inside %s; name that repository, "+
				"or run `git init` in the folder and commit its files", p.Repo, repo.Dir)
		}
		if hasUncommittedChanges(ctx, repo) {
			p.Warnings = append(p.Warnings,
				"the checkout has uncommitted changes, which are neither searched nor built")
		}
	}
	p.Project = projectName(p.Repo)
	p.Commit, err = repo.Resolve(ctx, p.Commit)
	return err
}

// hasUncommittedChanges is false if git cannot tell, as in a bare repository.
func hasUncommittedChanges(ctx context.Context, repo *git.Repo) bool {
	changes, err := repo.Output(ctx,
		"--no-optional-locks", "status", "--porcelain", "--untracked-files=no", "--ignore-submodules")
	return err == nil && len(changes) > 0
}

// projectName prefers the folder above when the repository's own name says nothing.
func projectName(repo string) string {
	name := strings.TrimSuffix(filepath.Base(repo), ".git")
	if name == "" || name == "src" || name == "source" || name == "repo" {
		return filepath.Base(filepath.Dir(repo))
	}
	return name
}

func (p *Pinned) storeReport(ctx context.Context, blobs *store.Store) error {
	if p.Crash == "" {
		return nil
	}
	file, err := input.Log.Open(ctx, p.Crash)
	if err != nil {
		return err
	}
	defer file.Close()
	name := input.Name(p.Crash)
	log := bufio.NewReaderSize(file, maxPreamble)
	preamble, _ := log.Peek(maxPreamble) // a short file is no error, and Parse meets any other again
	p.ReportedBy, p.Closes = mail.Attribution(preamble)
	report, err := crash.Parse(log)
	if errors.Is(err, crash.ErrNoCrash) {
		return fault.Setup("%s holds no crash report that can be read; "+
			"give the sanitizer's or the kernel's own output, or leave `crash` out to use the reproducer's", name)
	}
	if err != nil {
		return fault.Setup("read %s: %v; correct the case's `crash`", name, err)
	}
	p.Reported, err = store.Save(ctx, blobs, report)
	return err
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
