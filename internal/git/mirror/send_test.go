package mirror

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// A transfer sends and receives repositories through one store.
type transfer struct {
	*testing.T
	blobs *store.Store
}

func newTransfer(t *testing.T) transfer {
	t.Parallel()
	blobs, err := store.Open(t.TempDir())
	require.NoError(t, err)
	return transfer{t, blobs}
}

// send sends a commit, and returns the size of all the packs in the store.
func (tr transfer) send(path, commit string) (total int64) {
	require.NoError(tr, Send(tr.Context(), tr.blobs, path, commit))
	packs, err := filepath.Glob(filepath.Join(tr.blobs.String(), "repos", "*", "*.pack"))
	require.NoError(tr, err)
	for _, pack := range packs {
		info, err := os.Stat(pack)
		require.NoError(tr, err)
		total += info.Size()
	}
	return total
}

// subjects receives a commit and reads its whole history, diffs included.
func (tr transfer) subjects(dir state.Dir, path, commit string) []string {
	repo, err := Receive(tr.Context(), dir, tr.blobs, path, commit)
	require.NoError(tr, err)
	_, err = repo.Output(tr.Context(), "log", "--patch", commit)
	require.NoError(tr, err)
	log, err := repo.Output(tr.Context(), "log", "--format=%s", commit)
	require.NoError(tr, err)
	return strings.Fields(string(log))
}

func TestOnlyWhatIsNewIsSent(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			tr := newTransfer(t)
			repo := gittest.New(t, t.TempDir(), "--object-format="+format)
			noise := make([]byte, 200_000)
			_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
			first := repo.Commit("first", map[string]string{"large": string(noise)})
			second := repo.Commit("second", map[string]string{"a.c": "2"})
			third := repo.Commit("third", map[string]string{"a.c": "3"})

			whole := tr.send(repo.Dir, second)
			require.Greater(t, whole, int64(len(noise)))
			require.Equal(t, whole, tr.send(repo.Dir, second))
			early := state.Dir(t.TempDir())
			copied, err := Receive(t.Context(), early, tr.blobs, repo.Dir, second)
			require.NoError(t, err)
			_, err = copied.Resolve(t.Context(), third)
			require.Error(t, err, "a later commit stays at home")

			tr.send(repo.Dir, third)
			require.Less(t, tr.send(repo.Dir, first), whole+1000)
			require.NoError(t, os.RemoveAll(repo.Dir))
			require.Equal(t, []string{"third", "second", "first"}, tr.subjects(early, repo.Dir, third))
			require.Equal(t, []string{"third", "second", "first"}, tr.subjects(state.Dir(t.TempDir()), repo.Dir, third))
			require.Equal(t, []string{"first"}, tr.subjects(state.Dir(t.TempDir()), repo.Dir, first))
		})
	}
}

func TestAShallowCloneThatIsDeepenedLater(t *testing.T) {
	tr := newTransfer(t)
	dir := state.Dir(t.TempDir())
	origin := gittest.New(t, t.TempDir())
	origin.Commit("first", map[string]string{"a.c": "1"})
	tip := origin.Commit("second", map[string]string{"a.c": "2"})
	clone := filepath.Join(t.TempDir(), "clone")
	origin.Git("clone", "--quiet", "--depth=1", "file://"+origin.Dir, clone)
	tr.send(clone, tip)
	require.Equal(t, []string{"second"}, tr.subjects(dir, clone, tip))
	origin.Git("-C", clone, "fetch", "--quiet", "--unshallow")
	tr.send(clone, tip)
	require.Equal(t, []string{"second", "first"}, tr.subjects(dir, clone, tip))
}

func TestWhatCannotTravelIsTheUsersToCure(t *testing.T) {
	tr := newTransfer(t)
	origin := gittest.New(t, t.TempDir())
	origin.Commit("first", map[string]string{"a.c": "1"})
	tip := origin.Commit("second", map[string]string{"a.c": "2"})
	origin.Git("config", "uploadpack.allowFilter", "true")
	clone := filepath.Join(t.TempDir(), "clone")
	origin.Git("clone", "--quiet", "--filter=blob:none", "file://"+origin.Dir, clone)
	origin.Git("-C", clone, "remote", "set-url", "origin", filepath.Join(clone, "gone"))

	err := Send(t.Context(), tr.blobs, clone, tip)
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, "partial clone")
	_, err = Receive(t.Context(), state.Dir(t.TempDir()), tr.blobs, clone, tip)
	require.True(t, fault.IsSetup(err), err)
}
