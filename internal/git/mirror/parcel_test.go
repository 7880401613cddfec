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

type post struct {
	*testing.T
	blobs *store.Store
}

func newPost(t *testing.T) post {
	t.Parallel()
	blobs, err := store.Open(t.TempDir())
	require.NoError(t, err)
	return post{t, blobs}
}

// send returns the bytes of all the packs in the store.
func (p post) send(path, commit string) (total int64) {
	require.NoError(p, Send(p.Context(), p.blobs, path, commit))
	packs, err := filepath.Glob(filepath.Join(p.blobs.String(), "repos", "*", "*.pack"))
	require.NoError(p, err)
	for _, pack := range packs {
		info, err := os.Stat(pack)
		require.NoError(p, err)
		total += info.Size()
	}
	return total
}

// subjects receives a commit and reads its whole history, diffs included.
func (p post) subjects(dir state.Dir, path, commit string) []string {
	repo, err := Receive(p.Context(), dir, p.blobs, path, commit)
	require.NoError(p, err)
	_, err = repo.Output(p.Context(), "log", "--patch", commit)
	require.NoError(p, err)
	log, err := repo.Output(p.Context(), "log", "--format=%s", commit)
	require.NoError(p, err)
	return strings.Fields(string(log))
}

func TestOnlyWhatIsNewIsSent(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			p := newPost(t)
			repo := gittest.New(t, t.TempDir(), "--object-format="+format)
			noise := make([]byte, 200_000)
			_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
			first := repo.Commit("first", map[string]string{"large": string(noise)})
			second := repo.Commit("second", map[string]string{"a.c": "2"})
			third := repo.Commit("third", map[string]string{"a.c": "3"})

			whole := p.send(repo.Dir, second)
			require.Greater(t, whole, int64(len(noise)))
			require.Equal(t, whole, p.send(repo.Dir, second))
			early := state.Dir(t.TempDir())
			copied, err := Receive(t.Context(), early, p.blobs, repo.Dir, second)
			require.NoError(t, err)
			_, err = copied.Resolve(t.Context(), third)
			require.Error(t, err, "a later commit stays at home")

			p.send(repo.Dir, third)
			require.Less(t, p.send(repo.Dir, first), whole+1000)
			require.NoError(t, os.RemoveAll(repo.Dir))
			require.Equal(t, []string{"third", "second", "first"}, p.subjects(early, repo.Dir, third))
			require.Equal(t, []string{"third", "second", "first"}, p.subjects(state.Dir(t.TempDir()), repo.Dir, third))
			require.Equal(t, []string{"first"}, p.subjects(state.Dir(t.TempDir()), repo.Dir, first))
		})
	}
}

func TestAShallowCloneThatIsDeepenedLater(t *testing.T) {
	p, dir := newPost(t), state.Dir(t.TempDir())
	origin := gittest.New(t, t.TempDir())
	origin.Commit("first", map[string]string{"a.c": "1"})
	tip := origin.Commit("second", map[string]string{"a.c": "2"})
	clone := filepath.Join(t.TempDir(), "clone")
	origin.Git("clone", "--quiet", "--depth=1", "file://"+origin.Dir, clone)
	p.send(clone, tip)
	require.Equal(t, []string{"second"}, p.subjects(dir, clone, tip))
	origin.Git("-C", clone, "fetch", "--quiet", "--unshallow")
	p.send(clone, tip)
	require.Equal(t, []string{"second", "first"}, p.subjects(dir, clone, tip))
}

func TestWhatCannotTravelIsTheUsersToCure(t *testing.T) {
	p := newPost(t)
	origin := gittest.New(t, t.TempDir())
	origin.Commit("first", map[string]string{"a.c": "1"})
	tip := origin.Commit("second", map[string]string{"a.c": "2"})
	origin.Git("config", "uploadpack.allowFilter", "true")
	clone := filepath.Join(t.TempDir(), "clone")
	origin.Git("clone", "--quiet", "--filter=blob:none", "file://"+origin.Dir, clone)
	origin.Git("-C", clone, "remote", "set-url", "origin", filepath.Join(clone, "gone"))

	err := Send(t.Context(), p.blobs, clone, tip)
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, "partial clone")
	_, err = Receive(t.Context(), state.Dir(t.TempDir()), p.blobs, clone, tip)
	require.True(t, fault.IsSetup(err), err)
}
