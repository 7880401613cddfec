package forge

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go"
)

// draftPrefix in its title is what makes a merge request a draft.
const draftPrefix = "Draft: "

type gitLab struct {
	api    api
	client *gitlab.Client
}

func newGitLab(a api, web *http.Client) (client, error) {
	c, err := gitlab.NewClient(a.token,
		gitlab.WithHTTPClient(web), gitlab.WithBaseURL(a.url.String()), gitlab.WithoutRetries())
	return gitLab{api: a, client: c}, err
}

func (g gitLab) project(ctx context.Context, path string) (project, error) {
	found, response, err := g.client.Projects.GetProject(path, nil, gitlab.WithContext(ctx))
	if err != nil {
		return project{}, g.explain(ctx, "read the project "+path, response, err)
	}
	return project{
		id: found.ID, path: cmp.Or(found.PathWithNamespace, path), defaultBranch: found.DefaultBranch,
		cloneURL: found.HTTPURLToRepo, private: found.Visibility == gitlab.PrivateVisibility,
	}, nil
}

func (g gitLab) requests(ctx context.Context, at place) ([]request, error) {
	filter := &gitlab.ListProjectMergeRequestsOptions{
		SourceBranch: &at.branch, State: new("all"), ListOptions: gitlab.ListOptions{PerPage: pageSize},
	}
	listed, response, err := g.client.MergeRequests.ListProjectMergeRequests(
		at.target.id, filter, gitlab.WithContext(ctx))
	if err != nil {
		return nil, g.explain(ctx, "list the merge requests of "+at.target.path, response, err)
	}
	var found []request
	for _, merge := range listed {
		// Anybody's fork may have a branch of this name.
		if merge.SourceBranch == at.branch && merge.SourceProjectID == at.source.id {
			found = append(found, fromMerge(merge))
		}
	}
	return found, nil
}

func (g gitLab) open(ctx context.Context, at place, r request) (request, error) {
	merge, response, err := g.client.MergeRequests.CreateMergeRequest(at.source.id, &gitlab.CreateMergeRequestOptions{
		Title: new(draftPrefix + r.title), Description: &r.body,
		SourceBranch: &at.branch, TargetBranch: &r.base, TargetProjectID: &at.target.id,
	}, gitlab.WithContext(ctx))
	if err != nil {
		return request{}, g.explain(ctx, "open a merge request in "+at.target.path, response, err)
	}
	return fromMerge(&merge.BasicMergeRequest), nil
}

func (g gitLab) update(ctx context.Context, at place, r request) error {
	if r.draft {
		r.title = draftPrefix + r.title
	}
	changes := &gitlab.UpdateMergeRequestOptions{Title: &r.title, Description: &r.body}
	_, response, err := g.client.MergeRequests.UpdateMergeRequest(
		at.target.id, r.number, changes, gitlab.WithContext(ctx))
	if err != nil {
		return g.explain(ctx, "edit the merge request in "+at.target.path, response, err)
	}
	return nil
}

func (g gitLab) explain(ctx context.Context, what string, response *gitlab.Response, err error) error {
	if response == nil {
		return g.api.explain(ctx, what, nil, err)
	}
	return g.api.explain(ctx, what, response.Response, err)
}

func fromMerge(merge *gitlab.BasicMergeRequest) request {
	state := stateClosed
	switch merge.State {
	case "opened":
		state = stateOpen
	case "merged", "locked": // a request is locked while it is being merged
		state = stateMerged
	}
	return request{
		number: merge.IID, url: merge.WebURL, title: strings.TrimPrefix(merge.Title, draftPrefix),
		body: merge.Description, base: merge.TargetBranch, state: state, draft: merge.Draft,
	}
}
