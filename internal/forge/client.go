package forge

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	apiTime      = time.Minute
	maxRedirects = 5
	// maxComplaint bounds what an error quotes of a server's or of git's words.
	maxComplaint = 500
	// pageSize is the most that both forges give. No branch has as many requests.
	pageSize = 100
)

// client is what publishing needs of a forge's API.
type client interface {
	project(ctx context.Context, path string) (project, error)
	// requests lists those of a branch in any state, newest first.
	requests(ctx context.Context, at place) ([]request, error)
	// open opens a draft.
	open(ctx context.Context, at place, r request) (request, error)
	// update replaces a request's title and body.
	update(ctx context.Context, at place, r request) error
}

type project struct {
	id                            int64
	path, defaultBranch, cloneURL string
	// private is false if the forge does not say, or if all of its users can read the project.
	private bool
}

// place is a branch of the source, whose request goes to the target. The two differ if the source is a fork.
type place struct {
	target, source project
	branch         string
}

type requestState string

const (
	stateOpen   requestState = "open"
	stateClosed requestState = "closed"
	stateMerged requestState = "merged"
)

// request is a pull request or a merge request.
type request struct {
	number                 int64
	url, title, body, base string
	state                  requestState
	draft                  bool
}

var errRedirected = errors.New("the redirect is not followed, since it leaves the host or drops the request")

func (a api) connect() (client, error) {
	web := &http.Client{Timeout: apiTime, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		sameOrigin := next.URL.Scheme == a.url.Scheme && next.URL.Host == a.url.Host
		if !sameOrigin || next.Method != earlier[0].Method || len(earlier) > maxRedirects {
			return errRedirected
		}
		return nil
	}}
	if a.kind == GitLab {
		return newGitLab(a, web)
	}
	return newGitHub(a, web)
}

// explain sorts the failure of a call by who must act. response is nil if there was none.
// It wraps nothing, since a client's errors hold the request, and so the token.
func (a api) explain(ctx context.Context, what string, response *http.Response, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failure := "cannot " + what + ": " + a.quote(err.Error())
	switch {
	case errors.Is(err, errRedirected):
		return fault.Setup("%s; give the forge's present address to --api-url", failure)
	case response == nil:
		return fault.Outage(0, "%s; check the address, or try again later", failure)
	case isBusy(response):
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // without it, the caller chooses the wait
		return fault.Outage(time.Duration(seconds)*time.Second, "%s; try again later", failure)
	case response.StatusCode == http.StatusUnauthorized:
		return fault.Setup("%s; the token in %s is wrong or has expired, so replace it", failure, a.tokenVariable)
	case response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusNotFound:
		return fault.Setup("%s; check the project's name, and that the token in %s has %s",
			failure, a.tokenVariable, a.kind.rights())
	}
	return fault.Setup("%s; check --api-url, --base and --push-to", failure)
}

// isBusy also knows GitHub's rate limits, which it may answer with 403.
func isBusy(response *http.Response) bool {
	limited := response.Header.Get("X-RateLimit-Remaining") == "0" || response.Header.Get("Retry-After") != ""
	status := response.StatusCode
	return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusForbidden && limited
}

// quote makes one short line of a server's words, without the token, which a server may echo.
func (a api) quote(words string) string {
	hide := strings.NewReplacer(a.token, "[token]", a.gitCredentials(), "[token]")
	return text.Line(hide.Replace(text.Printable(words)), maxComplaint)
}

// gitCredentials is the token as git sends it, in basic authentication.
func (a api) gitCredentials() string {
	user := "x-access-token"
	if a.kind == GitLab {
		user = "oauth2"
	}
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + a.token))
}
