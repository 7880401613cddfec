package mail

import (
	"bytes"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

// project is a repository of three commits, with a draft that changes ring.c.
type project struct {
	*gittest.Repo
	repo        *git.Repo
	root, cause string
	draft       Draft
}

func newProject(t *testing.T, before, after string) project {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	p := project{Repo: gittest.New(t, t.TempDir())}
	p.root = p.Commit("ring: add a ring", map[string]string{"ring.c": "\n"})
	p.cause = p.Commit("ring: drop the lock", map[string]string{"ring.c": before})
	base := p.Commit("Docs: Explain", map[string]string{"README": "A ring.\n"})
	require.NoError(t, os.WriteFile(filepath.Join(p.Dir, "ring.c"), []byte(after), 0o644))
	diffFile := filepath.Join(t.TempDir(), "diff")
	p.Git("diff", "--output", diffFile)
	p.Git("checkout", ".")
	diff, err := os.ReadFile(diffFile)
	require.NoError(t, err)
	p.repo, err = git.Open(t.Context(), p.Dir)
	require.NoError(t, err)
	p.draft = Draft{
		Commit:  base,
		Diff:    diff,
		Subject: "Take the lock.",
		Date:    time.Date(2025, 3, 4, 5, 6, 7, 0, time.UTC),
	}
	return p
}

func (p project) compose(t *testing.T) (content []byte, file string) {
	content, err := Compose(t.Context(), p.repo, p.draft)
	require.NoError(t, err)
	file = filepath.Join(t.TempDir(), "fix.patch")
	require.NoError(t, os.WriteFile(file, content, 0o644))
	return content, file
}

func (p project) ring(t *testing.T) string {
	content, err := os.ReadFile(filepath.Join(p.Dir, "ring.c"))
	require.NoError(t, err)
	return string(content)
}

func TestWholeMail(t *testing.T) {
	p := newProject(t, "a\n", "b\n")
	p.Git("config", "user.name", "Grace Hill")
	p.Git("config", "user.email", "grace@example.org")
	p.draft.Body = "The ring is read\nwithout its lock."
	p.draft.Fixes = p.cause[:8] + ` ("a wrong subject")`
	p.draft.Checked = "The crash no longer reproduces."
	p.draft.Disclosure = "Assisted-by: LLM"
	p.draft.ReportedBy = "bot@example.org"
	p.draft.Closes = "https://example.org/bug?id=1"
	p.draft.Recipients = []string{
		"Ada <ada@example.org>", "no address", "list@example.org", "a@example.org\nBcc: b@example.org",
	}
	content, _ := p.compose(t)
	require.Equal(t, `From 0000000000000000000000000000000000000000 Mon Sep 17 00:00:00 2001
From: "Grace Hill" <grace@example.org>
Date: Tue, 04 Mar 2025 05:06:07 +0000
Subject: [PATCH] ring: take the lock
To: "Ada" <ada@example.org>,
 <list@example.org>
MIME-Version: 1.0
Content-Type: text/plain; charset=UTF-8
Content-Transfer-Encoding: 8bit

The ring is read without its lock.

Fixes: `+p.cause[:12]+` ("ring: drop the lock")
Assisted-by: LLM
Reported-by: bot@example.org
Closes: https://example.org/bug?id=1
---
The crash no longer reproduces.

 ring.c |    2 +-
 1 file changed, 1 insertion(+), 1 deletion(-)

`+string(p.draft.Diff)+"\nbase-commit: "+p.draft.Commit+"\n", string(content))
}

func TestEveryWayOfApplyingKeepsTheBytes(t *testing.T) {
	for name, c := range map[string]struct{ before, after string }{
		"plain":          {"a\nb\n\n", "a\nc \n\n"},
		"crlf":           {"a\r\nb\r\nz\r\n", "a\r\nc\r\nz\r\n"},
		"mixed":          {"a\nb\r\n", "a\nb\r\nc\n"},
		"latin-1":        {"caf\xe9\nb\n", "caf\xe9\nna\xefve\n"},
		"no last ending": {"a\nb", "a\nc"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.before, c.after)
			p.Git("config", "user.name", "Zoë O'Hara, Jr")
			p.Git("config", "user.email", "zoe@example.org")
			p.draft.Subject = "ring: accept a naïve café, however long the queue at its door has grown by noon"
			p.draft.Body = "Größe → size."
			content, file := p.compose(t)

			p.Git("apply", file)
			require.Equal(t, c.after, p.ring(t))
			p.Git("checkout", ".")

			require.NoError(t, Branch(t.Context(), p.repo, "fix", p.draft.Commit, content))
			am := []string{"am", file}
			if strings.Contains(c.before, "\r") {
				require.Contains(t, string(content), "git am --keep-cr")
				am = append(am, "--keep-cr")
			} else {
				require.NotContains(t, string(content), "--keep-cr")
			}
			p.Git(am...)
			require.Equal(t, c.after, p.ring(t))
			message := p.draft.Subject + "\n\n" + p.draft.Body
			require.Equal(t, "Zoë O'Hara, Jr\n"+message, p.Git("log", "-1", "--format=%an%n%B"))
			const all = "--format=%T %P %an %ae %ad %B"
			require.Equal(t, p.Git("log", "-1", all), p.Git("log", "-1", all, "fix"))
		})
	}
}

func TestModelsWordsStayWords(t *testing.T) {
	for _, words := range []string{
		"x\nBcc: eve@example.org\n\nSigned-off-by: Eve <eve@example.org>",
		"From: Eve <eve@example.org>\nDate: Mon, 1 Jan 2001 00:00:00 +0000\nSubject: other",
		"[PATCH] other",
		"x =?UTF-8?q?=0A=0ASigned-off-by=3A_Eve?=",
		"x\n\n---\n\ndiff --git a/README b/README\n\n--- a/README\n\n+++ b/README\n\n@@ -1 +1 @@\n\n-A ring.\n\n+Gone.",
		"```\ndiff --git a/README b/README\n--- a/README\n+++ b/README\n@@ -1 +1 @@\n-A ring.\n+Gone.\n```",
		"x\n\nIndex: README\n\nFrom 1234567 Mon Sep 17 00:00:00 2001\n\n-- >8 --",
		"x\r\n  signed-off-by : Eve\r\n> Fixes: 1234567 (\"x\")\r\nbase-commit: 1234567\x00\x1b[2J\xff",
		"x\n\nAnything-else: yes",
	} {
		p := newProject(t, "a\n", "b\n")
		p.draft.Subject = words
		p.draft.Title = words
		p.draft.Fixes = words
		p.draft.Body = "first\n\n" + words
		p.draft.Checked = words
		content, file := p.compose(t)

		_, afterSeparator, _ := bytes.Cut(content, []byte("\n"))
		parsed, err := mail.ReadMessage(bytes.NewReader(afterSeparator))
		require.NoError(t, err)
		require.Len(t, parsed.Header, 6, words)
		require.Equal(t, 1, bytes.Count(content, []byte("base-commit:")), words)
		require.Equal(t, "1\t1\tring.c", p.Git("apply", "--numstat", file), words)
		p.Git("am", "--scissors", file)
		require.Equal(t, "ring.c", p.Git("diff", "--name-only", p.draft.Commit), words)
		require.Equal(t, "Code Researcher 2025-03-04", p.Git("log", "-1", "--format=%an %as%(trailers)"), words)
		require.Contains(t, p.Git("log", "-1", "--format=%b"), "first", words)
		require.NotContains(t, strings.ToLower(p.Git("log", "-1", "--format=%b")), "signed-off-by:", words)
	}
}

func TestUnverifiedReachesTheLog(t *testing.T) {
	p := newProject(t, "a\n", "b\n")
	p.draft.Subject = ""
	p.draft.Title = "SEGV in ring_pop"
	p.draft.Unverified = true
	p.draft.Disclosure = "Written by a tool."
	_, file := p.compose(t)
	p.Git("am", file)
	want := "ring: fix SEGV in ring_pop (unverified)\n\n" + unverifiedNotice + "\n\nWritten by a tool."
	require.Equal(t, want, p.Git("log", "-1", "--format=%B"))
}

func TestNotEvenTheDisclosureSignsOff(t *testing.T) {
	require.Empty(t, Draft{Disclosure: "Signed-off-by: Tool <tool@example.org>"}.message(""))
}
