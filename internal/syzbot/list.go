package syzbot

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// Query chooses open bugs.
type Query struct {
	// Address is that of a namespace's list, such as https://syzkaller.appspot.com/upstream.
	Address string `json:"address,omitempty"`
	// Subsystems keeps the bugs of any of them, and Title those that match a regular expression.
	Subsystems []string `json:"subsystems,omitempty"`
	Title      string   `json:"title,omitempty"`
}

// Listed is one open bug.
type Listed struct {
	// Key stays the same as the bug moves between reporting stages, which its address does not.
	// A namespace gives no title twice: a recurrence has a number added.
	Key, Title, Address string
	HasReproducer       bool
}

// Check refuses a query that cannot work.
func (q Query) Check() error {
	if q.Address == "" {
		if q.Title != "" || len(q.Subsystems) > 0 {
			return fault.Setup("--subsystem and --title filter syzbot's bugs; " +
				"add --syzbot https://syzkaller.appspot.com/upstream")
		}
		return nil
	}
	if _, err := New(q.Address); err != nil {
		return err
	}
	page, _ := url.Parse(q.Address) // New has parsed it
	if strings.Trim(page.Path, "/") == "" || IsBug(q.Address) {
		return fault.Setup("%s is not a list of bugs; "+
			"give a namespace's address, such as https://syzkaller.appspot.com/upstream", q.Address)
	}
	if _, err := regexp.Compile(q.Title); err != nil {
		return fault.Setup("--title is not a regular expression: %v", err)
	}
	return nil
}

// OpenBugs returns the open bugs that a checked query chooses, in the dashboard's order: latest first.
func (c *Client) OpenBugs(ctx context.Context, q Query) (bugs []Listed, err error) {
	titlePattern, err := regexp.Compile(q.Title)
	if err != nil {
		return nil, err
	}
	subsystems := q.Subsystems
	if len(subsystems) == 0 {
		subsystems = []string{""}
	}
	seen := map[string]bool{}
	// The dashboard wants every label of a request to match, so each subsystem needs a request of its own.
	for _, subsystem := range subsystems {
		for _, withReproducer := range []bool{true, false} {
			listed, err := c.list(ctx, q.Address, subsystem, withReproducer)
			if err != nil {
				return nil, err
			}
			for _, bug := range listed {
				if !seen[bug.Key] && titlePattern.MatchString(bug.Title) {
					seen[bug.Key] = true
					bugs = append(bugs, bug)
				}
			}
		}
	}
	return bugs, nil
}

func (c *Client) list(ctx context.Context, address, subsystem string, withReproducer bool) ([]Listed, error) {
	page, err := c.resolve(address)
	if err != nil {
		return nil, err
	}
	query := page.Query()
	if subsystem != "" {
		query.Add("label", "subsystems:"+subsystem)
	}
	if withReproducer {
		query.Set("with_repro", "1")
	}
	page.Path = strings.TrimSuffix(page.Path, "/")
	page.RawQuery = query.Encode()
	var reply struct {
		Bugs []struct{ Title, Link string }
	}
	if err := c.getJSON(ctx, *page, &reply); err != nil {
		return nil, err
	}
	namespace, _, _ := strings.Cut(strings.TrimPrefix(page.Path, "/"), "/")
	var bugs []Listed
	for _, entry := range reply.Bugs {
		link, err := c.resolve(entry.Link)
		if err != nil || entry.Link == "" {
			continue // one bad entry must not hide the others
		}
		title := cmp.Or(entry.Title, entry.Link)
		bugs = append(bugs, Listed{
			Key: namespace + "/" + title, Title: title, Address: link.String(), HasReproducer: withReproducer,
		})
	}
	return bugs, nil
}
