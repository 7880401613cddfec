package mail

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/sandbox"
)

func TestRecipients(t *testing.T) {
	for _, disabled := range []bool{true, sandbox.Check(t.Context()) != nil} {
		tree := t.TempDir()
		box := sandbox.Box{Disabled: disabled, Mounts: []sandbox.Mount{{Host: tree, Guest: "/src"}}}
		ask := func() ([]string, error) { return Recipients(t.Context(), box, []byte("ring")) }
		script := filepath.Join(tree, "scripts", "get_maintainer.pl")

		recipients, err := ask()
		require.NoError(t, err)
		require.Nil(t, recipients)

		require.NoError(t, os.Mkdir(filepath.Dir(script), 0o755))
		const perl = `open F, $ARGV[-1]; $d = <F>; warn "no history";
			print "\"Hill, Grace\" <grace\@example.org>\n$d\@example.org\n";`
		require.NoError(t, os.WriteFile(script, []byte(perl), 0o644))
		recipients, err = ask()
		require.NoError(t, err)
		require.Equal(t, []string{`"Hill, Grace" <grace@example.org>`, "<ring@example.org>"}, recipients)

		require.NoError(t, os.WriteFile(script, []byte(`die "no MAINTAINERS"`), 0o644))
		_, err = ask()
		require.ErrorContains(t, err, "no MAINTAINERS")
	}
}

func TestAttribution(t *testing.T) {
	const reporter = "bot+0123@example.org"
	const link = "https://example.org/bug?extid=0123"
	const report = "dashboard link: " + link + "\n\nPlease credit:\nReported-by: " + reporter + "\n\nBUG: KASAN\n"
	for _, saved := range []string{
		report,
		"\ufeff" + strings.ReplaceAll(report, "\n", "\r\n"),
		"> " + strings.ReplaceAll(report, "\n", "\n> "),
		"Content-Transfer-Encoding: quoted-printable\n\n" + strings.ReplaceAll(report, "=", "=3D=\n"),
		"Reported-by: " + reporter + "\nCloses: " + link,
	} {
		reportedBy, closes := Attribution([]byte(saved))
		require.Equal(t, [2]string{reporter, link}, [2]string{reportedBy, closes}, saved)
	}
	reportedBy, closes := Attribution([]byte("Reported-by: your name here\nCloses: the file\n"))
	require.Empty(t, reportedBy+closes)
}
