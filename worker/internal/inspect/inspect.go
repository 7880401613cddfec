// Package inspect serves, beside Temporal's UI, the texts that a history only refers to.
//
//	/inspect/ID               the outcome, the hypothesis, the diff and the list of steps
//	/inspect/ID/panel         the same without the steps, for the UI's page of the workflow
//	/inspect/ID/N             the whole text of the workflow's Nth activity
//	/inspect/ID/results/FILE  the run's report.html, and the files that it links to
//
// ID is a workflow's id, or the start of the UUID of one execution, which Temporal calls a run id.
// Stored histories hold these paths, so they must keep working.
//
// The pages need no worker. A request names only a history, and what is read from the store is what that refers to.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	htmlType  = "text/html; charset=utf-8"
	plainType = "text/plain; charset=utf-8"
	// policy keeps a page from running or loading anything, should a text ever get past the template.
	policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'"
)

// Site is the pages of one namespace.
type Site struct {
	Temporal  client.Client
	Namespace string
	// Store is the state folder's own store, which the environment may replace.
	Store string
}

// visit is one request, with the history that it names.
type visit struct {
	*history
	site    Site
	request *http.Request
	// task and ledger come from the workflow's input, since its id need not be its run's.
	task   activities.Task
	ledger runs.Ledger
}

type response struct {
	contentType string
	body        []byte
}

// view makes the response to a visit.
type view func(*visit, context.Context) (response, error)

// Handler serves the paths under Prefix.
func (s Site) Handler() http.Handler {
	const workflow = "GET " + Prefix + "{id}"
	mux := http.NewServeMux()
	mux.Handle(workflow, s.serve((*visit).overview))
	mux.Handle(workflow+"/panel", s.serve((*visit).panel))
	mux.Handle(workflow+"/{number}", s.serve((*visit).step))
	mux.Handle(workflow+"/results/{file...}", s.serve((*visit).resultFile))
	return mux
}

func (s Site) serve(view view) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		answer, err := s.respond(r, view)
		if err != nil {
			http.Error(w, text.Printable(err.Error()), statusOf(err))
			return
		}
		w.Header().Set("Content-Type", answer.contentType)
		_, _ = w.Write(answer.body) // It fails only if the reader has gone.
	}
}

func (s Site) respond(r *http.Request, view view) (response, error) {
	ctx := r.Context()
	h, err := readHistory(ctx, s.Temporal, r.PathValue("id"))
	if err != nil {
		return response{}, fmt.Errorf("%w; `code-researcher runs` lists the runs", err)
	}
	task, err := decode[activities.Task](h.input)
	if err != nil {
		return response{}, err
	}
	blobs, err := store.FromEnv(ctx, s.Store)
	if err != nil {
		return response{}, err
	}
	defer blobs.Close()
	ledger := runs.Ledger{Blobs: blobs, ID: task.Run}
	return view(&visit{history: h, site: s, request: r, task: task, ledger: ledger}, ctx)
}

func statusOf(err error) int {
	_, unknown := errors.AsType[*serviceerror.NotFound](err)
	_, malformed := errors.AsType[*serviceerror.InvalidArgument](err)
	if unknown || malformed || errors.Is(err, fs.ErrNotExist) {
		return http.StatusNotFound
	}
	return http.StatusInternalServerError
}

// render gives a browser HTML, and any other program plain text.
func (v *visit) render(page report.TextPage) (response, error) {
	if !strings.Contains(v.request.Header.Get("Accept"), "text/html") {
		return response{plainType, page.Plain()}, nil
	}
	body, err := page.HTML()
	return response{htmlType, body}, err
}

func (v *visit) step(ctx context.Context) (response, error) {
	number, err := strconv.Atoi(v.request.PathValue("number"))
	if err != nil || number < 1 || number > len(v.steps) {
		return response{}, serviceerror.NewNotFoundf("there is no such step; %s lists those of this workflow", v.path())
	}
	s := v.steps[number-1]
	page := report.TextPage{
		Context:  fmt.Sprintf("%s · step %d of %d", v.id, number, len(v.steps)),
		Title:    s.title(),
		Sections: s.sections(ctx, v.ledger.Blobs),
	}
	if number > 1 {
		page.Links = append(page.Links, report.Link{Label: "Previous", Path: stepPath(v.execution, number-1)})
	}
	if number < len(v.steps) {
		page.Links = append(page.Links, report.Link{Label: "Next", Path: stepPath(v.execution, number+1)})
	}
	page.Links = append(page.Links, v.allSteps(), v.timeline())
	return v.render(page)
}

func (v *visit) resultFile(ctx context.Context) (response, error) {
	result, err := v.ledger.Result(ctx)
	if err != nil {
		return response{}, err
	}
	if result == nil {
		return response{}, serviceerror.NewNotFound("the run has no result yet; load the page again when it has ended")
	}
	name := v.request.PathValue("file")
	body, err := report.RunFile(ctx, v.ledger, *result, name)
	if name == report.PageFile {
		return response{htmlType, body}, err
	}
	return response{plainType, body}, err
}

func (v *visit) path() string { return workflowPath(v.execution) }

func (v *visit) allSteps() report.Link { return report.Link{Label: "All steps", Path: v.path()} }

func (v *visit) timeline() report.Link {
	path := fmt.Sprintf("/namespaces/%s/workflows/%s/%s/timeline", v.site.Namespace, url.PathEscape(v.id), v.execution)
	return report.Link{Label: "Timeline", Path: path}
}
