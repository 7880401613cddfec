package forge

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/google/go-github/v93/github"
)

type gitHub struct {
	api    api
	client *github.Client
}

func newGitHub(a api, web *http.Client) (client, error) {
	address := a.url.String() + "/"
	c, err := github.NewClient(
		github.WithHTTPClient(web), github.WithURLs(&address, &address), github.WithAuthToken(a.token))
	return gitHub{api: a, client: c}, err
}

func (g gitHub) project(ctx context.Context, path string) (project, error) {
	owner, name, _ := strings.Cut(path, "/")
	repo, response, err := g.client.Repositories.Get(ctx, owner, name)
	if err != nil {
		return project{}, g.explain(ctx, "read the repository "+path, response, err)
	}
	return project{
		id: repo.GetID(), path: cmp.Or(repo.GetFullName(), path),
		defaultBranch: repo.GetDefaultBranch(), cloneURL: repo.GetCloneURL(),
		// An internal repository is called private too, though a whole enterprise can read it.
		private: repo.GetPrivate() && cmp.Or(repo.GetVisibility(), "private") == "private",
	}, nil
}

func (g gitHub) requests(ctx context.Context, at place) ([]request, error) {
	owner, name, _ := strings.Cut(at.target.path, "/")
	pulls, response, err := g.client.PullRequests.List(ctx, owner, name, &github.PullRequestListOptions{
		State: "all", Head: headOf(at), ListOptions: github.ListOptions{PerPage: pageSize},
	})
	if err != nil {
		return nil, g.explain(ctx, "list the pull requests of "+at.target.path, response, err)
	}
	var found []request
	for _, pull := range pulls {
		// An owner may have two repositories with this branch.
		if head := pull.GetHead(); head.GetRef() == at.branch && head.GetRepo().GetID() == at.source.id {
			found = append(found, fromPull(pull))
		}
	}
	return found, nil
}

func (g gitHub) open(ctx context.Context, at place, r request) (request, error) {
	wanted := github.CreatePullRequest{Title: &r.title, Body: &r.body, Head: headOf(at), Base: r.base, Draft: new(true)}
	if at.source.id != at.target.id {
		wanted.HeadRepo = &at.source.path
	}
	owner, name, _ := strings.Cut(at.target.path, "/")
	pull, response, err := g.client.PullRequests.Create(ctx, owner, name, wanted)
	if err != nil {
		return request{}, g.explain(ctx, "open a draft pull request in "+at.target.path, response, err)
	}
	return fromPull(pull), nil
}

func (g gitHub) update(ctx context.Context, at place, r request) error {
	owner, name, _ := strings.Cut(at.target.path, "/")
	changes := &github.PullRequest{Title: &r.title, Body: &r.body}
	if _, response, err := g.client.PullRequests.Edit(ctx, owner, name, int(r.number), changes); err != nil {
		return g.explain(ctx, "edit the pull request in "+at.target.path, response, err)
	}
	return nil
}

func (g gitHub) explain(ctx context.Context, what string, response *github.Response, err error) error {
	if response == nil {
		return g.api.explain(ctx, what, nil, err)
	}
	return g.api.explain(ctx, what, response.Response, err)
}

// headOf names a branch as OWNER:BRANCH.
func headOf(at place) string {
	owner, _, _ := strings.Cut(at.source.path, "/")
	return owner + ":" + at.branch
}

func fromPull(pull *github.PullRequest) request {
	state := stateClosed
	switch {
	case pull.GetState() == "open":
		state = stateOpen
	case pull.MergedAt != nil:
		state = stateMerged
	}
	return request{
		number: int64(pull.GetNumber()), url: pull.GetHTMLURL(), title: pull.GetTitle(), body: pull.GetBody(),
		base: pull.GetBase().GetRef(), state: state, draft: pull.GetDraft(),
	}
}
