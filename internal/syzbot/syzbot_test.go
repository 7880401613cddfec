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
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/syzbot/syzbottest"
)

const (
	x86   = "# Linux/x86_64 6.1.0 Kernel Configuration\n"
	arm64 = "# Linux/arm64 6.1.0 Kernel Configuration\n"
	riscv = "# Linux/riscv 6.1.0 Kernel Configuration\n"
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
	bug := syzbottest.Bug{Title: "a", Cause: commit, Crashes: []syzbottest.Crash{
		{Commit: commit, Config: riscv, C: "on RISC-V", Report: "first"},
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

	found, err := client.Evidence(t.Context(), page, Wishes{WithSyz: true})
	require.NoError(t, err)
	want := Evidence{
		Repo: "https://git.example.org/net.git", Commit: commit,
		Report: []byte("second"), Config: []byte(x86), Reproducer: []byte("open()"), Syz: true,
	}
	require.Equal(t, want, found)
	found, err = client.Evidence(t.Context(), page, Wishes{})
	require.NoError(t, err)
	require.Empty(t, found.Reproducer)

	page.Crashes = page.Crashes[:1]
	_, err = client.Evidence(t.Context(), page, Wishes{WithSyz: true})
	require.ErrorContains(t, err, "not hit on amd64 or arm64")
}

func TestTheCrashThatIsEasiestToRunIsChosen(t *testing.T) {
	disablePacing(t)
	if arch.AMD64.IsForeign() {
		t.Skip("the order is that of an amd64 host")
	}
	var crashes []syzbottest.Crash
	for i := range 10 {
		crashes = append(crashes, syzbottest.Crash{Commit: commit, Config: fmt.Sprint(riscv, i), C: "main"})
	}
	crashes = append(crashes,
		syzbottest.Crash{Commit: commit, Config: x86, C: "main", Git: "ssh://git.example.org/linux"},
		syzbottest.Crash{Commit: commit, Config: x86, Report: "no reproducer"},
		syzbottest.Crash{Commit: commit, Config: arm64, C: "main", Report: "arm64"},
		syzbottest.Crash{Commit: commit, Config: x86, C: "#define __NR_mmap __NR_mmap2", Report: "32-bit"},
		syzbottest.Crash{
			Commit: commit, Config: x86, C: "main", Report: "64-bit", Syz: "open()", Options: `{"procs":2}`,
		},
	)
	choose := func(listed int, wishes Wishes) Evidence {
		bug := syzbottest.Bug{Title: "a", Crashes: crashes[:listed]}
		server, client := dashboard(t, bug)
		page, err := client.Bug(t.Context(), server.Address(bug))
		require.NoError(t, err)
		found, err := client.Evidence(t.Context(), page, wishes)
		require.NoError(t, err)
		return found
	}
	for i, report := range []string{"64-bit", "32-bit", "arm64", "no reproducer"} {
		require.Equal(t, report, string(choose(len(crashes)-i, Wishes{}).Report))
	}
	require.Equal(t, "arm64", string(choose(len(crashes), Wishes{Arch: "arm64"}).Report))
	require.Equal(t, "#{\"procs\":2}\nopen()", string(choose(len(crashes), Wishes{}).Program))
}

func TestABugThatIsNoLongerOpenIsWarnedOf(t *testing.T) {
	disablePacing(t)
	bug := syzbottest.Bug{Title: "a", FixedBy: "ring: take the lock", Crashes: []syzbottest.Crash{{}, {Title: "b"}, {}}}
	server, client := dashboard(t, bug)
	page, err := client.Bug(t.Context(), server.Address(bug))
	require.NoError(t, err)
	require.Contains(t, page.Warning(), `fixed by "ring: take the lock"`)
	require.Equal(t, []string{"a", "b"}, page.Titles())
	require.Contains(t, Bug{Status: "closed as invalid on 2026/01/02 03:04"}.Warning(), "closed as invalid")
	require.Empty(t, Bug{Status: "upstream: reported C repro on 2026/01/02 03:04"}.Warning())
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
