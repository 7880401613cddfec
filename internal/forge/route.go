package forge

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
)

const defaultRemote = "origin"

var (
	// scpAddress matches git@example.org:group/project.git.
	scpAddress  = regexp.MustCompile(`^(?:[^@/]+@)?([^@:/]+):(.+)$`)
	projectPath = regexp.MustCompile(`^\.?[\w-][\w.-]*(/\.?[\w-][\w.-]*)+$`)
	// sshHosts are where the public services take SSH on the port of HTTPS.
	sshHosts = map[string]string{"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
)

// route is a forge, and the paths there of the project that gets the request and of the one that gets the branch.
type route struct {
	api            api
	target, source string
}

// remote is the address of a repository, without any credentials that it had.
type remote struct {
	host, path string
	// ssh says that the host may be an alias in the user's settings.
	ssh bool
}

func findRoute(ctx context.Context, run Run, options Options, getenv func(string) string) (route, error) {
	target, err := findRemote(ctx, run, options.Remote)
	if err != nil {
		return route{}, err
	}
	source, err := findRemote(ctx, run, cmp.Or(options.PushTo, options.Remote), "--push")
	if err != nil {
		return route{}, err
	}
	var found route
	if found.api, err = findAPI(target.host, options, getenv); err != nil {
		return route{}, err
	}
	for _, r := range []remote{target, source} {
		mayBeAlias := r.ssh && options.APIURL != ""
		if !found.api.serves(r.host) && !mayBeAlias {
			return route{}, fault.Setup("the repository %s is at %s, but the forge's API is at %s; "+
				"correct --remote, --push-to or --api-url", r.path, r.host, found.api.url.Host)
		}
	}
	found.target = found.api.projectOf(target)
	found.source = found.api.projectOf(source)
	return found, nil
}

// findRemote reads an address, or the address of a remote with that name. Its errors quote no address.
func findRemote(ctx context.Context, run Run, name string, flags ...string) (remote, error) {
	if name == "" && (hasScheme(run.Origin) || scpAddress.MatchString(run.Origin)) {
		name = run.Origin
	}
	address := cmp.Or(name, defaultRemote)
	if !strings.Contains(address, ":") {
		args := slices.Concat([]string{"remote", "get-url"}, flags, []string{"--", address})
		out, err := run.Repo.Output(ctx, args...)
		if ctx.Err() != nil {
			return remote{}, ctx.Err()
		}
		if err != nil {
			return remote{}, fault.Setup("%s has no remote %q; give a remote's name or an address to --remote "+
				"or --push-to", run.Repo.Dir, address)
		}
		address = strings.TrimSpace(string(out))
	}
	found, ok := parseRemote(address)
	if !ok {
		return remote{}, fault.Setup("the remote is not a project on a forge; " +
			"give --remote or --push-to an address such as https://github.com/OWNER/NAME")
	}
	return found, nil
}

func parseRemote(address string) (r remote, ok bool) {
	if hasScheme(address) {
		u, err := url.Parse(address)
		if err != nil {
			return r, false
		}
		r = remote{host: u.Hostname(), path: u.Path, ssh: strings.Contains(u.Scheme, "ssh")}
	} else if parts := scpAddress.FindStringSubmatch(address); parts != nil {
		r = remote{host: parts[1], path: parts[2], ssh: true}
	}
	r.host = strings.ToLower(r.host)
	r.host = cmp.Or(sshHosts[r.host], r.host)
	r.path = strings.TrimSuffix(strings.Trim(r.path, "/"), ".git")
	return r, r.host != "" && projectPath.MatchString(r.path)
}

func hasScheme(address string) bool { return strings.Contains(address, "://") }

// api is the address of a forge's API, with the token that is meant for it.
type api struct {
	kind Kind
	url  *url.URL
	// tokenVariable is the variable that the token came from, or should.
	token, tokenVariable string
}

// knownForges say how the environment names each kind's API, and where it is by default.
var knownForges = []struct {
	kind               Kind
	variable, fallback string
}{
	{GitHub, "GITHUB_API_URL", "https://api.github.com"},
	{GitLab, "CI_API_V4_URL", "https://gitlab.com/api/v4"},
}

// findAPI never makes an address from the remote's host alone, since a case can name any host as its repository.
// A token is for the API that the user names, by a flag or by its kind's variable, or else for the public service.
func findAPI(host string, options Options, getenv func(string) string) (api, error) {
	if options.APIURL != "" {
		return namedAPI(options, getenv)
	}
	for _, known := range knownForges {
		if options.Forge != "" && options.Forge != known.kind {
			continue
		}
		address, err := parseAPI(cmp.Or(getenv(known.variable), known.fallback))
		if err != nil {
			return api{}, fault.Setup("%s: %w", known.variable, err)
		}
		if found := (api{kind: known.kind, url: address}); found.serves(host) {
			return found.withToken(getenv), nil
		}
	}
	return api{}, fault.Setup("no token is known to be for %s; name its API with --api-url, GITHUB_API_URL or "+
		"CI_API_V4_URL, such as https://%[1]s/api/v3 for GitHub Enterprise or https://%[1]s/api/v4 for GitLab", host)
}

func namedAPI(options Options, getenv func(string) string) (api, error) {
	address, err := parseAPI(options.APIURL)
	if err != nil {
		return api{}, err
	}
	kind := options.Forge
	switch {
	case kind != "":
	case strings.HasSuffix(address.Path, "/api/v4"):
		kind = GitLab
	case strings.HasSuffix(address.Path, "/api/v3") || strings.HasPrefix(address.Host, "api."):
		kind = GitHub
	default:
		return api{}, fault.Setup("%s could be the API of either forge; add --forge %s or %s", address, GitHub, GitLab)
	}
	return api{kind: kind, url: address}.withToken(getenv), nil
}

func parseAPI(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || mayHoldSecret(address) || !keepsSecrets(u) {
		return nil, fault.Setup("the API's address must be a plain https one, such as https://example.org/api/v4")
	}
	u.Host = strings.ToLower(u.Host)
	return u, nil
}

// keepsSecrets reports whether nobody on the network could read a token that is sent to an address.
func keepsSecrets(u *url.URL) bool {
	loopback := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	return u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && loopback)
}

func (a api) withToken(getenv func(string) string) api {
	variables := []string{"GITLAB_TOKEN"}
	if a.kind == GitHub {
		variables = []string{"GH_TOKEN", "GITHUB_TOKEN"}
	}
	if a.kind == GitHub && !strings.HasPrefix(a.url.Host, "api.") {
		variables = append([]string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}, variables...)
	}
	for _, variable := range variables {
		a.tokenVariable = variable
		a.token = strings.TrimSpace(getenv(variable))
		if a.token != "" {
			break
		}
	}
	return a
}

// webHost is the host of the forge's pages and repositories. GitHub's own service has its API on a host below that.
func (a api) webHost() string {
	if a.kind == GitHub {
		return strings.TrimPrefix(a.url.Hostname(), "api.")
	}
	return a.url.Hostname()
}

func (a api) serves(host string) bool {
	return strings.EqualFold(host, a.webHost()) || strings.EqualFold(host, a.url.Hostname())
}

// projectOf leaves out of a remote's path the folder that a GitLab may be served from.
func (a api) projectOf(r remote) string {
	folder, found := strings.CutSuffix(a.url.Path, "/api/v4")
	if !found || r.ssh {
		return r.path
	}
	return strings.TrimPrefix("/"+r.path, folder+"/")
}
