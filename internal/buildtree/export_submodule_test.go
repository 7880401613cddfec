package buildtree

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

// family is a clone of a repository that links lib, which links deep. No submodule is checked out yet.
type family struct {
	*gittest.Repo
	lib, deep *gittest.Repo
}

// newFamily adds the given lines to the .gitmodules entries of lib and of deep.
func newFamily(t *testing.T, libEntry, deepEntry string) family {
	t.Helper()
	f := family{Repo: gittest.New(t, t.TempDir()), lib: gittest.New(t, t.TempDir()), deep: gittest.New(t, t.TempDir())}
	f.deep.Commit("Start", map[string]string{"deep.c": "deep"})
	link(t, f.lib, "deep", f.deep, deepEntry)
	link(t, f.Repo, "lib", f.lib, libEntry)
	return f
}

// link gives the submodule a name that is not its path, since git's settings go by the one or by the other.
func link(t *testing.T, parent *gittest.Repo, folder string, child *gittest.Repo, entry string) {
	t.Helper()
	require.NoError(t, os.Mkdir(filepath.Join(parent.Dir, folder), 0o755))
	parent.Git("update-index", "--add", "--cacheinfo", "160000,"+child.Git("rev-parse", "HEAD")+","+folder)
	modules := "[submodule \"The." + folder + "\"]\npath = " + folder + "\nurl = " + child.Dir + "\n" + entry + "\n"
	parent.Commit("Link", map[string]string{".gitmodules": modules, "own.c": "own"})
}

func (f family) update(args ...string) {
	f.Git(append([]string{"-c", "protocol.file.allow=always", "submodule", "update", "--init"}, args...)...)
}

// filledIn names the submodules that have their files under a folder.
func filledIn(folder string) string {
	var names []string
	for _, file := range []string{"lib/own.c", "lib/deep/deep.c"} {
		if _, err := os.Stat(filepath.Join(folder, file)); err == nil {
			names = append(names, filepath.Dir(file))
		}
	}
	return strings.Join(names, " ")
}

func TestExportFetchesWhatGitWould(t *testing.T) {
	const none, both = "update = none", "lib lib/deep"
	for name, c := range map[string]struct{ libEntry, deepEntry, settings, want string }{
		"plain":                 {want: both},
		"none":                  {libEntry: none},
		"nested none":           {deepEntry: none, want: "lib"},
		"none is overridden":    {libEntry: none, settings: "submodule.The.lib.update=checkout", want: both},
		"none is configured":    {libEntry: "update = merge", settings: "submodule.The.lib.update=none"},
		"settings do not nest":  {settings: "submodule.The.deep.update=none", want: both},
		"init makes it active":  {settings: "submodule.The.lib.active=false", want: both},
		"outside the patterns":  {settings: "submodule.active=other"},
		"inside the patterns":   {settings: "submodule.active=other submodule.active=l*", want: both},
		"excluded":              {settings: "submodule.active=. submodule.active=:(exclude)lib"},
		"inactive by its name":  {settings: "submodule.active=. submodule.The.lib.active=no"},
		"active by its name":    {settings: "submodule.active=other submodule.The.lib.active=yes", want: both},
		"configured address":    {libEntry: "url = /gone", settings: "submodule.The.lib.url=LIB", want: both},
		"address of the branch": {libEntry: "url = ../NAME", settings: upstream, want: both},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFamily(t, c.libEntry, c.deepEntry)
			fill := strings.NewReplacer("LIB", f.lib.Dir, "NAME", filepath.Base(f.lib.Dir))
			if _, url, found := strings.Cut(c.libEntry, "url = "); found {
				f.Git("config", "--file", ".gitmodules", "--replace-all", "submodule.The.lib.url", fill.Replace(url))
				f.Commit("Move", nil)
			}
			for setting := range strings.FieldsSeq(c.settings) {
				key, value, _ := strings.Cut(setting, "=")
				f.Git("config", "--add", key, fill.Replace(value))
			}
			target, err := export(t, f.Repo)
			require.NoError(t, err)
			f.update("--recursive")
			require.Equal(t, c.want, filledIn(f.Dir), "what git does")
			require.Equal(t, c.want, filledIn(target))
			require.DirExists(t, filepath.Join(target, "lib"))
		})
	}
}

const upstream = "remote.origin.url=/gone/top remote.up.url=LIB branch.main.remote=up"

func TestASkippedSubmoduleIsExportedIfItIsCheckedOut(t *testing.T) {
	f := newFamily(t, "update = none", "")
	f.update("--checkout")
	require.NoError(t, os.RemoveAll(f.lib.Dir))
	require.NoError(t, os.RemoveAll(f.deep.Dir))
	target, err := export(t, f.Repo)
	require.NoError(t, err)
	f.update("--recursive")
	require.Equal(t, "lib", filledIn(f.Dir), "git does not look inside a submodule that it skips")
	require.Equal(t, "lib", filledIn(target))
}

func TestACheckoutThatIsBehindKeepsItsOwnSettings(t *testing.T) {
	f := newFamily(t, "", "")
	f.update()
	f.Git("-C", "lib", "config", "submodule.The.deep.update", "none")
	later := f.lib.Commit("Go on", map[string]string{"own.c": "later"})
	f.Git("update-index", "--cacheinfo", "160000,"+later+",lib")
	f.Git("commit", "--message", "Follow")
	f.Git("config", "submodule.The.lib.url", "/gone")
	target, err := export(t, f.Repo)
	require.NoError(t, err)
	f.update("--recursive")
	require.Equal(t, "lib", filledIn(f.Dir), "what git does")
	require.Equal(t, "lib", filledIn(target))
	require.Contains(t, describe(t, target)["/lib/own.c"], "later")
}

func TestASubmoduleThatGitStillStoresIsNotFetched(t *testing.T) {
	f := newFamily(t, "", "")
	f.update("--recursive")
	f.Git("submodule", "deinit", "--force", "lib")
	require.NoError(t, os.RemoveAll(f.lib.Dir))
	target, err := export(t, f.Repo)
	require.NoError(t, err)
	require.Equal(t, "lib lib/deep", filledIn(target))
}
