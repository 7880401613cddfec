package mail

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRevisionSaysWhatChangedOutsideTheCommit(t *testing.T) {
	p := newProject(t, "a\nz\n", "c\nz\n")
	p.draft.Body = "The ring is read without its lock."
	p.draft.Checked = "The crash no longer reproduces."
	p.draft.Revision = Revision{
		Version:  3,
		Remark:   "Use c:\r\n--- a/README\n+++ b/README\n@@ -1 +1 @@\n-A ring.\n+Gone.",
		Previous: bytes.Replace(p.draft.Diff, []byte("+c\n"), []byte("+b\n"), 1),
	}
	objects := p.Git("count-objects")
	content, file := p.compose(t)
	require.Equal(t, objects, p.Git("count-objects"))
	require.Contains(t, string(content), "Subject: [PATCH v3] ring: take the lock\n")
	require.Contains(t, string(content), `---
Changes in v3, in answer to this remark:
  | Use c:
  | --- a/README
  | +++ b/README
  | @@ -1 +1 @@
  | -A ring.
  | +Gone.

The code differs from v2 in these lines:
  | ring.c:
  | -b
  | +c
  |  z

The crash no longer reproduces.

 ring.c |`)

	require.NoError(t, Branch(t.Context(), p.repo, "fix", p.draft.Commit, content))
	p.Git("am", file)
	for _, commit := range []string{"HEAD", "fix"} {
		require.Equal(t, "ring: take the lock\n\n"+p.draft.Body, p.Git("log", "-1", "--format=%B", commit))
		require.Equal(t, "ring.c", p.Git("diff", "--name-only", p.draft.Commit, commit))
		require.Equal(t, "c\nz", p.Git("show", commit+":ring.c"))
	}
}

func TestRevisionClaimsNoChangeThatItCannotShow(t *testing.T) {
	p := newProject(t, "a\n", "b\n")
	p.draft.Unverified = true
	for want, previous := range map[string]string{
		"The code is the same as in v1.": string(p.draft.Diff),
		"v1 does not apply":              strings.Replace(string(p.draft.Diff), "-a\n", "-x\n", 1),
	} {
		p.draft.Revision = Revision{Version: 2, Remark: "Say why.", Previous: []byte(previous)}
		content, _ := p.compose(t)
		require.Contains(t, string(content), "Subject: [RFC PATCH v2] ")
		require.Contains(t, string(content), want)
	}
}
