package syzbot

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/syzbot/syzbottest"
)

var commit = strings.Repeat("4", 40)

func dashboard(t *testing.T, bugs ...syzbottest.Bug) (*syzbottest.Server, *Client) {
	server := syzbottest.New(t)
	t.Cleanup(server.Close)
	server.Set(bugs...)
	client, err := New(server.URL + "/upstream")
	require.NoError(t, err)
	return server, client
}

func disablePacing(t *testing.T) {
	original := limiter
	limiter = rate.NewLimiter(rate.Inf, 1)
	t.Cleanup(func() { limiter = original })
}

func TestRequestsArePacedAndBackOffWhenThrottled(t *testing.T) {
	server, client := dashboard(t)
	server.Refuse(http.StatusTooManyRequests)
	bugs, err := client.OpenBugs(t.Context(), Query{Address: server.URL + "/upstream"})
	require.NoError(t, err)
	require.Empty(t, bugs)
	got := server.Requests()
	require.Len(t, got, 3)
	require.GreaterOrEqual(t, got[1].Time.Sub(got[0].Time), firstWait)
	require.GreaterOrEqual(t, got[2].Time.Sub(got[0].Time), firstWait+time.Second)
}

func TestListsAreFiltered(t *testing.T) {
	disablePacing(t)
	bugs := []syzbottest.Bug{
		{Title: "WARNING in a", Subsystems: []string{"net"}},
		{Title: "KASAN in b", Subsystems: []string{"net", "fs"}, Crashes: []syzbottest.Crash{{Syz: "open()"}}},
		{Title: "KASAN in c", Subsystems: []string{"fs"}},
		{Title: "KASAN in d", Subsystems: []string{"usb"}},
	}
	server, client := dashboard(t, bugs...)
	open := func(q Query) (listed []string) {
		q.Address = server.URL + "/upstream/"
		require.NoError(t, q.Check())
		found, err := client.OpenBugs(t.Context(), q)
		require.NoError(t, err)
		for _, bug := range found {
			listed = append(listed, fmt.Sprint(bug.Key, " ", bug.HasReproducer))
		}
		return listed
	}
	want := []string{"upstream/KASAN in b true", "upstream/WARNING in a false", "upstream/KASAN in c false"}
	require.Equal(t, want, open(Query{Subsystems: []string{"net", "fs"}}))
	require.Equal(t, []string{"upstream/WARNING in a false"}, open(Query{Title: "^WARN"}))
	require.Empty(t, open(Query{Subsystems: []string{"sound"}}))

	bugs[0].Stage++
	server.Set(bugs[0])
	require.Equal(t, []string{"upstream/WARNING in a false"}, open(Query{}), "a new address is not a new bug")
}

func TestEvidenceComesFromOneCrash(t *testing.T) {
	disablePacing(t)
	const x86, arm = "# Linux/x86_64 6.1.0 Kernel Configuration\n", "# Linux/arm64 6.1.0 Kernel Configuration\n"
	bug := syzbottest.Bug{Title: "a", Cause: commit, Crashes: []syzbottest.Crash{
		{Commit: commit, Config: arm, C: "on arm", Report: "first"},
		{Commit: "--upload-pack=x", Config: x86, C: "bad commit"},
		{
			Commit: commit, Config: x86, Syz: "open()", Report: "second",
			Git: "https://git.example.org/net.git/log/?id=" + commit,
		},
	}}
	server, client := dashboard(t, bug)
	page, err := client.Bug(t.Context(), server.Address(bug)+"&json=1")
	require.NoError(t, err)
	require.Equal(t, server.Address(bug), page.Address())
	require.Equal(t, commit, page.Cause.Hash)
	require.Empty(t, page.Reporter())

	found, err := client.Evidence(t.Context(), page, true)
	require.NoError(t, err)
	want := Evidence{
		Repo: "https://git.example.org/net.git", Commit: commit,
		Report: []byte("second"), Config: []byte(x86), Reproducer: []byte("open()"), Syz: true,
	}
	require.Equal(t, want, found)
	found, err = client.Evidence(t.Context(), page, false)
	require.NoError(t, err)
	require.Empty(t, found.Reproducer)

	page.Crashes = page.Crashes[:1]
	_, err = client.Evidence(t.Context(), page, true)
	require.ErrorContains(t, err, "not hit on x86-64")
}

func TestErrorsAreSortedByWhoMustAct(t *testing.T) {
	disablePacing(t)
	for status, setup := range map[int]bool{404: true, 403: true, 307: true, 500: false, 503: false} {
		bug := syzbottest.Bug{Title: "a", Status: status}
		server, client := dashboard(t, bug)
		_, err := client.Bug(t.Context(), server.Address(bug))
		require.ErrorContains(t, err, fmt.Sprint("status ", status))
		require.NotContains(t, err.Error(), "doctype")
		require.Equal(t, setup, fault.IsSetup(err))
		wantRequests := 1 + retries
		if setup {
			wantRequests = 1
		}
		require.Len(t, server.Requests(), wantRequests)
	}
	for body, want := range map[string]string{`{"version":2}`: "version 2", "<html>": "does not answer in JSON"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, body)
		}))
		t.Cleanup(server.Close)
		client, err := New(server.URL)
		require.NoError(t, err)
		_, err = client.OpenBugs(t.Context(), Query{Address: server.URL + "/upstream"})
		require.ErrorContains(t, err, want)
	}
}

func TestRepliesCannotNameOtherPlaces(t *testing.T) {
	client, err := New("https://dashboard.example.org/upstream")
	require.NoError(t, err)
	link, err := client.resolve("https://other.example.org/text?tag=ReproC&amp;x=1")
	require.NoError(t, err)
	require.Equal(t, "https://dashboard.example.org/text?tag=ReproC&x=1", link.String())
	for _, repo := range []string{
		"", "/home/ada/linux", "file:///home/ada/linux", "ssh://git.example.org/linux", "ext::true", "-x",
	} {
		_, err := cloneURL(repo)
		require.True(t, fault.IsSetup(err), repo)
	}
}

func TestBadQueriesAreRefused(t *testing.T) {
	const list = "https://dashboard.example.org/upstream"
	for _, q := range []Query{
		{Title: "a"},
		{Address: "upstream"},
		{Address: "https://dashboard.example.org"},
		{Address: "https://dashboard.example.org/bug?id=1"},
		{Address: "https://ada:pw@dashboard.example.org/upstream"},
		{Address: list, Title: "("},
	} {
		require.True(t, fault.IsSetup(q.Check()), q)
	}
}

func TestTheReporterOfAPublicBug(t *testing.T) {
	page := &url.URL{Host: "syzkaller.appspot.com", RawQuery: "extid=0123456789abcdef0123"}
	require.Equal(t, "syzbot+0123456789abcdef0123@syzkaller.appspotmail.com", Bug{page: page}.Reporter())
}
