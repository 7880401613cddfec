package syzbot

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"

	"github.com/code-researcher/code-researcher/internal/text"
)

// Bug is one bug's page.
type Bug struct {
	Title string `json:"title"`
	// Status is a phrase for people, such as "fixed on 2026/01/02 03:04".
	Status string `json:"status"`
	// Cause is the result of a bisection. Fixes may be known by their titles alone.
	Cause Commit   `json:"cause-commit"`
	Fixes []Commit `json:"fix-commits"`
	// Crashes come best first.
	Crashes []Crash `json:"crashes"`

	page *url.URL
}

// Commit is a commit that the dashboard names.
type Commit struct {
	Hash  string `json:"hash"`
	Title string `json:"title"`
}

// Crash is one time that a bug was hit. C, Syz, Config and Report are links.
type Crash struct {
	Title string `json:"title"`
	// Options are those of the syz program.
	Options string `json:"repro-opts"`
	C       string `json:"c-reproducer"`
	Syz     string `json:"syz-reproducer"`
	Config  string `json:"kernel-config"`
	Report  string `json:"crash-report-link"`
	Git     string `json:"kernel-source-git"`
	Commit  string `json:"kernel-source-commit"`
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

// maxTitle bounds the dashboard's words in a message.
const maxTitle = 150

// Warning says that syzbot has a fix for the bug, or has closed it. It is empty for a bug that is open.
func (b Bug) Warning() string {
	const advice = "; to see whether your tree still has it, add --repo and --onto"
	switch {
	case len(b.Fixes) > 0:
		return fmt.Sprintf("syzbot lists this bug as fixed by %q", text.Line(b.Fixes[0].Title, maxTitle)) + advice
	case closedStatus.MatchString(b.Status):
		return fmt.Sprintf("syzbot lists this bug as %q", text.Line(b.Status, maxTitle)) + advice
	}
	return ""
}

var closedStatus = regexp.MustCompile(`^(fixed|closed|auto-)`)

// Titles returns the first few titles that the bug's crashes have.
func (b Bug) Titles() []string {
	const maxTitles = 10
	var titles []string
	for _, crash := range b.Crashes {
		title := text.Line(crash.Title, maxTitle)
		if title != "" && !slices.Contains(titles, title) && len(titles) < maxTitles {
			titles = append(titles, title)
		}
	}
	return titles
}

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
