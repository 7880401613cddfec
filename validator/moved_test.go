package validator

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

func TestAMovedRepositoryGivesNoVerdictAndKeepsItsBuildAndBaseline(t *testing.T) {
	p := newProject(t, share, shareCase, nil).crashing()
	fix := p.shareFix()
	elsewhere := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(p.git.Dir, elsewhere))

	_, err := p.Judge(t.Context(), p.baseline, fix)
	require.True(t, fault.IsPause(err), "%v", err)
	_, err = p.Recipients(t.Context(), fix)
	require.True(t, fault.IsPause(err), "%v", err)

	pinned, err := config.State{Dir: p.state, Blobs: p.blobs}.Relocate(t.Context(), p.pinned, elsewhere)
	require.NoError(t, err)
	p.Validator, err = New(t.Context(), p.state, p.blobs, pinned, p.checking)
	require.NoError(t, err)
	// A baseline is recorded for one making of one tree.
	require.Contains(t, p.crashing().baseline.Summary, "counted earlier")
	p.expect(fix, runs.Accepted)
}

func TestABaselineRecordedWithTheRepositorysPathIsStillFound(t *testing.T) {
	p := newProject(t, share, shareCase, nil).open(config.Case{})
	s := p.newSession()
	defer s.close()
	require.NoError(t, s.openTree(t.Context()))
	key, err := store.Key(struct {
		Tree    string
		Case    config.Pinned
		Subject config.Checking
	}{s.tree.ID, p.pinned, p.checking})
	require.NoError(t, err)
	recorded := runs.Baseline{Summary: "It crashed."}
	require.NoError(t, store.Write(t.Context(), p.blobs, "baselines/"+key+".json", recorded))

	found, err := loadBaseline(t.Context(), s, p.checking)
	require.NoError(t, err)
	require.Equal(t, recorded.Summary, found.Summary)
}
