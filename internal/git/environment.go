package git

import (
	"context"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// ExtraVariables names the variable in which the user lists, with commas, what else a fetch needs.
const ExtraVariables = "CODE_RESEARCHER_GIT_VARIABLES"

// git is given variables by name, since a model's key may be in a variable of any name.
var (
	// localVariables are enough to find git's programs and the user's settings.
	// A repository's hooks and filters see them, so none may hold a secret or give access to one.
	localVariables = []string{
		"PATH", "LD_LIBRARY_PATH", "HOME", "XDG_CONFIG_HOME", "TMPDIR", "TZ", "USER", "LOGNAME", "EMAIL",
		"SUDO_UID", // lets root read a repository of the user who ran sudo
	}

	// remoteVariables tell git, ssh and the usual credential helpers how to reach a remote.
	remoteVariables = []string{
		// git's own settings, but none that would choose another repository.
		"GIT_SSH*", "GIT_SSL_*", "GIT_ASKPASS*", "GIT_PROXY_*", "GIT_HTTP_*", "GIT_CONFIG_*",
		"GIT_ALLOW_PROTOCOL", "GIT_EXEC_PATH",
		// Proxies and certificates.
		"http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "CURL_SSL_BACKEND", "OPENSSL_CONF",
		// Agents and tickets.
		"SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_SK_PROVIDER", "SHELL", "KRB5*", "NETRC", "GNUPGHOME", "GPG_TTY",
		// The desktop, for password prompts and keyrings.
		"SSH_ASKPASS*", "VSCODE_GIT_*", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS",
		"XDG_*", "TERM", "BROWSER", "LANG", "LANGUAGE", "LC_*", "WSLENV", "WSL_INTEROP",
		// Credential helpers.
		"GCM_*", "PASSWORD_STORE_DIR", "GH_*", "GITHUB_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITHUB_SERVER_URL",
		"GLAB_CONFIG_DIR", "GITLAB_HOST", "GITLAB_TOKEN", "CLOUDSDK_CONFIG", "AWS_PROFILE", "AWS_REGION",
	}

	shellVariable = regexp.MustCompile(`\$\{?(\w+)`)
)

// environment returns the variables whose names match one of the patterns, and the settings of every git command.
func environment(patterns []string) []string {
	var env []string
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		matches := func(pattern string) bool {
			ok, _ := path.Match(pattern, name) // a malformed pattern matches nothing
			return ok
		}
		if slices.ContainsFunc(patterns, matches) {
			env = append(env, variable)
		}
	}
	return append(env, "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_LITERAL_PATHSPECS=1", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
}

// remoteEnvironment adds to the usual variables those that the user lists, and those that the user's
// ssh command and credential helpers name, as in "!f() { echo password=$TOKEN; }; f".
func remoteEnvironment(ctx context.Context) []string {
	listed := strings.Fields(strings.ReplaceAll(os.Getenv(ExtraVariables), ",", " "))
	patterns := slices.Concat(localVariables, remoteVariables, listed)

	cmd := new(Repo).Command(ctx, "config", "--get-regexp", `^(credential\..*helper|core\.sshcommand)$`)
	// A repository that holds the working folder must have no say in this.
	cmd.Env = append(environment(patterns), "GIT_DIR="+os.DevNull)
	settings, _ := cmd.Output() // it fails when there are none, and the fetch meets any other failure again
	for _, match := range shellVariable.FindAllStringSubmatch(string(settings)+os.Getenv("GIT_SSH_COMMAND"), -1) {
		patterns = append(patterns, match[1])
	}
	return environment(patterns)
}
