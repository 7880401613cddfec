package syzbot

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/kernel/syz"
)

// Evidence is what it takes to build and crash a kernel, all from one crash.
type Evidence struct {
	Repo, Commit               string
	Report, Config, Reproducer []byte
	// Syz says that Reproducer is a syzkaller program, not C.
	Syz bool
	// Program is the syzkaller program, if that is not the reproducer itself.
	Program []byte
}

// Wishes say which of a bug's crashes can be run.
type Wishes struct {
	// WithSyz says that syzkaller programs can.
	WithSyz bool
	// Arch, if set, is the only architecture to take.
	Arch string
}

// effort orders crashes by what they ask of the machine, the least first.
type effort int

const (
	native effort = iota
	needs32BitLibrary
	needsCrossTools
	impossible
)

// Evidence fetches the texts of the crash that is easiest to run. One with a reproducer outweighs any without.
func (c *Client) Evidence(ctx context.Context, bug Bug, wishes Wishes) (Evidence, error) {
	chooser := chooser{client: c, wishes: wishes, texts: map[string][]byte{}}
	var best Crash
	least := impossible
	for _, crash := range bug.buildableCrashes(wishes.WithSyz) {
		if least == native || least < impossible && crash.reproducer(wishes.WithSyz) == "" {
			break
		}
		needed, err := chooser.effortOf(ctx, crash)
		if err != nil {
			return Evidence{}, err
		}
		if needed < least {
			best = crash
			least = needed
		}
	}
	if least < impossible {
		return chooser.evidence(ctx, best)
	}
	if chooser.refusal != nil {
		return Evidence{}, chooser.refusal
	}
	if len(chooser.texts) > 0 {
		return Evidence{}, fault.Setup("%s was not hit on %s, and no other architecture is built; choose another bug",
			bug.Address(), cmp.Or(wishes.Arch, strings.Join(arch.Names(), " or ")))
	}
	return Evidence{}, fault.Setup("%s lists no crash with a commit and a configuration; choose another bug",
		bug.Address())
}

// chooser looks through a bug's crashes. Many share their texts, and each request takes a second.
type chooser struct {
	client *Client
	wishes Wishes
	texts  map[string][]byte
	// refusal is the first reason for which a crash could not be had.
	refusal error
}

func (c *chooser) text(ctx context.Context, link string) ([]byte, error) {
	if content, known := c.texts[link]; known {
		return content, nil
	}
	content, err := c.client.Text(ctx, link)
	if err == nil {
		c.texts[link] = content
	}
	return content, err
}

// effortOf passes over a crash whose repository or texts cannot be had.
func (c *chooser) effortOf(ctx context.Context, crash Crash) (effort, error) {
	needed, err := c.examine(ctx, crash)
	if !fault.IsSetup(err) {
		return needed, err
	}
	if c.refusal == nil {
		c.refusal = err
	}
	return impossible, nil
}

func (c *chooser) examine(ctx context.Context, crash Crash) (effort, error) {
	if _, err := cloneURL(crash.Git); err != nil {
		return impossible, err
	}
	config, err := c.text(ctx, crash.Config)
	if err != nil {
		return impossible, err
	}
	target, known := arch.Named(cmp.Or(arch.InConfig(config), arch.AMD64.Name))
	if !known || c.wishes.Arch != "" && c.wishes.Arch != target.Name {
		return impossible, nil
	}
	if target.IsForeign() {
		return needsCrossTools, nil
	}
	source, err := c.text(ctx, crash.C)
	if syz.Is32Bit(source) {
		return needs32BitLibrary, err
	}
	return native, err
}

func (c *chooser) evidence(ctx context.Context, crash Crash) (found Evidence, err error) {
	found.Commit = crash.Commit
	if found.Repo, err = cloneURL(crash.Git); err != nil {
		return found, err
	}
	if found.Report, err = c.text(ctx, crash.Report); err != nil {
		return found, err
	}
	if found.Config, err = c.text(ctx, crash.Config); err != nil {
		return found, err
	}
	if found.Reproducer, err = c.text(ctx, crash.C); err != nil {
		return found, err
	}
	if found.Program, err = c.text(ctx, crash.Syz); err != nil {
		return found, err
	}
	if len(found.Program) > 0 && crash.Options != "" && !syz.HasOptions(found.Program) {
		found.Program = slices.Concat([]byte("#"+strings.Join(strings.Fields(crash.Options), " ")+"\n"), found.Program)
	}
	if crash.C == "" && c.wishes.WithSyz {
		found.Reproducer = found.Program
		found.Program = nil
		found.Syz = true
	}
	return found, nil
}

var webViewSuffix = regexp.MustCompile(`/(log|commits?|\+(log)?)(/[0-9a-f]{40})?/?$`)

// cloneURL accepts a URL to clone, or the link to a commit's web page that older replies have.
// It refuses all that would make git read this machine's files or use its SSH keys.
func cloneURL(link string) (string, error) {
	parsed, err := url.Parse(strings.TrimSpace(link))
	if err != nil || parsed.Host == "" || !slices.Contains([]string{"git", "http", "https"}, parsed.Scheme) {
		return "", fault.Setup("syzbot names the repository %q, which is not a public git URL; "+
			"choose another bug", link)
	}
	repo := url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: webViewSuffix.ReplaceAllString(parsed.Path, "")}
	return repo.String(), nil
}
