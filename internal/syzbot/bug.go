package syzbot

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// maxConfigs bounds the search among a bug's crashes for one on x86-64. The dashboard lists those early.
const maxConfigs = 3

// Bug is one bug's page.
type Bug struct {
	Title string `json:"title"`
	// Cause is the result of a bisection.
	Cause struct {
		Hash  string `json:"hash"`
		Title string `json:"title"`
	} `json:"cause-commit"`
	// Crashes come best first.
	Crashes []Crash `json:"crashes"`

	page *url.URL
}

// Crash is one time that a bug was hit. C, Syz, Config and Report are links.
type Crash struct {
	C      string `json:"c-reproducer"`
	Syz    string `json:"syz-reproducer"`
	Config string `json:"kernel-config"`
	Report string `json:"crash-report-link"`
	Git    string `json:"kernel-source-git"`
	Commit string `json:"kernel-source-commit"`
}

// Evidence is what it takes to build and crash a kernel, all from one crash.
type Evidence struct {
	Repo, Commit               string
	Report, Config, Reproducer []byte
	// Syz says that Reproducer is a syzkaller program, not C.
	Syz bool
}

// IsBug reports whether an argument is the address of a bug's page.
func IsBug(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && parsed.Path == "/bug"
}

// Bug fetches the page at an address.
func (c *Client) Bug(ctx context.Context, address string) (Bug, error) {
	page, err := c.resolve(address)
	if err != nil {
		return Bug{}, err
	}
	query := page.Query()
	query.Del("json")
	page.RawQuery = query.Encode()
	bug := Bug{page: page}
	err = c.getJSON(ctx, *page, &bug)
	return bug, err
}

// Address is the bug's page for people.
func (b Bug) Address() string { return b.page.String() }

var extID = regexp.MustCompile(`^[0-9a-f]{20}$`)

// Reporter is the address that a fix credits, if it is known: other dashboards have mail domains of their own.
func (b Bug) Reporter() string {
	id := b.page.Query().Get("extid")
	if !extID.MatchString(id) || !slices.Contains([]string{"syzkaller.appspot.com", "syzbot.org"}, b.page.Host) {
		return ""
	}
	return "syzbot+" + id + "@syzkaller.appspotmail.com"
}

// reproducer returns the link to a reproducer that we can run. withSyz says whether that includes syzkaller programs.
func (c Crash) reproducer(withSyz bool) string {
	if withSyz {
		return cmp.Or(c.C, c.Syz)
	}
	return c.C
}

var commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// buildableCrashes returns the crashes that name a commit and a configuration, those with a reproducer first.
func (b Bug) buildableCrashes(withSyz bool) []Crash {
	var reproducible, others []Crash
	for _, crash := range b.Crashes {
		if crash.Config == "" || !commitID.MatchString(crash.Commit) {
			continue
		}
		if crash.reproducer(withSyz) != "" {
			reproducible = append(reproducible, crash)
		} else {
			others = append(others, crash)
		}
	}
	return append(reproducible, others...)
}

// Reproducer names the bug's best reproducer that can be run, and is empty if there is none.
func (b Bug) Reproducer(withSyz bool) string {
	if crashes := b.buildableCrashes(withSyz); len(crashes) > 0 {
		return crashes[0].reproducer(withSyz)
	}
	return ""
}

var architecture = regexp.MustCompile(`(?m)^# Linux/(\w+) `)

// isX86 is also true of a configuration that names no architecture.
func isX86(config []byte) bool {
	match := architecture.FindSubmatch(config)
	return match == nil || slices.Contains([]string{"x86", "x86_64"}, string(match[1]))
}

// Evidence fetches the texts of the bug's best crash on x86-64.
func (c *Client) Evidence(ctx context.Context, bug Bug, withSyz bool) (Evidence, error) {
	var foreignConfigs []string // links to configurations for other architectures
	for _, crash := range bug.buildableCrashes(withSyz) {
		if slices.Contains(foreignConfigs, crash.Config) || len(foreignConfigs) == maxConfigs {
			continue
		}
		config, err := c.Text(ctx, crash.Config)
		if err != nil {
			return Evidence{}, err
		}
		if isX86(config) {
			return c.crashEvidence(ctx, crash, config, withSyz)
		}
		foreignConfigs = append(foreignConfigs, crash.Config)
	}
	if len(foreignConfigs) > 0 {
		return Evidence{}, fault.Setup("%s was not hit on x86-64, "+
			"the one architecture that can be built and booted; choose another bug", bug.Address())
	}
	return Evidence{}, fault.Setup("%s lists no crash with a commit and a configuration; choose another bug",
		bug.Address())
}

func (c *Client) crashEvidence(ctx context.Context, crash Crash, config []byte, withSyz bool) (Evidence, error) {
	repo, err := cloneURL(crash.Git)
	if err != nil {
		return Evidence{}, err
	}
	report, err := c.Text(ctx, crash.Report)
	if err != nil {
		return Evidence{}, err
	}
	reproducer, err := c.Text(ctx, crash.reproducer(withSyz))
	if err != nil {
		return Evidence{}, err
	}
	return Evidence{
		Repo: repo, Commit: crash.Commit, Report: report, Config: config, Reproducer: reproducer, Syz: crash.C == "",
	}, nil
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
