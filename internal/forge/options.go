package forge

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// Kind is a kind of forge.
type Kind string

// The kinds of forge.
const (
	GitHub Kind = "github"
	GitLab Kind = "gitlab"
)

// rights says what a token must be allowed.
func (k Kind) rights() string {
	if k == GitLab {
		return "the `api` scope and the Developer role"
	}
	return "write access to contents and pull requests (the `repo` scope)"
}

// Options say where a patch goes. Those that pass Check hold no secret, and can be stored.
type Options struct {
	// Remote is the project that gets the request, as a remote's name or an address. The default is origin.
	Remote string `json:"remote,omitempty"`
	// PushTo is a fork that gets the branch, named in the same way.
	PushTo string `json:"push_to,omitempty"`
	// Base is the branch to merge into. The default is the project's default branch.
	Base   string `json:"base,omitempty"`
	Forge  Kind   `json:"forge,omitempty"`
	APIURL string `json:"api_url,omitempty"`
	// Closes is the number of an issue that the request is to close.
	Closes uint `json:"closes,omitempty"`
	// AllowPublic lets a memory-safety bug go to a repository that is not known to be private.
	AllowPublic bool `json:"allow_public,omitempty"`
	// DryRun reads from the forge, and changes nothing there or in the store.
	DryRun bool `json:"dry_run,omitempty"`
}

// Check returns a set-up error for options that are wrong wherever they are used. It quotes no address.
func (o Options) Check() error {
	if o.Forge != "" && o.Forge != GitHub && o.Forge != GitLab {
		return fault.Setup("there is no forge %q; give --forge %s or %s", o.Forge, GitHub, GitLab)
	}
	if slices.ContainsFunc([]string{o.Remote, o.PushTo, o.APIURL}, mayHoldSecret) {
		return fault.Setup("an address is malformed, or has a user, a password or a query in it; " +
			"give a plain one, and the token in GITHUB_TOKEN or GITLAB_TOKEN")
	}
	if o.APIURL == "" {
		return nil
	}
	_, err := parseAPI(o.APIURL)
	return err
}

func mayHoldSecret(address string) bool {
	if !hasScheme(address) {
		return false
	}
	u, err := url.Parse(address)
	if err != nil {
		return true
	}
	_, hasPassword := u.User.Password()
	return hasPassword || u.RawQuery != "" || u.Fragment != "" || (u.User != nil && u.Scheme != "ssh")
}

// orAsBefore fills in what is not given from the last time that the series went to the same remote.
// Leave to go public is never carried over.
func (o Options) orAsBefore(newestFirst []record) Options {
	for _, r := range newestFirst {
		before := r.Options
		if o.Remote != "" && o.Remote != cmp.Or(before.Remote, defaultRemote) {
			continue
		}
		o.Remote = cmp.Or(o.Remote, before.Remote)
		o.PushTo = cmp.Or(o.PushTo, before.PushTo)
		o.Base = cmp.Or(o.Base, before.Base)
		o.Forge = cmp.Or(o.Forge, before.Forge)
		o.APIURL = cmp.Or(o.APIURL, before.APIURL)
		o.Closes = cmp.Or(o.Closes, before.Closes)
		break
	}
	return o
}
