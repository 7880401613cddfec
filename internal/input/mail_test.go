package input

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

const (
	plain     = "==7==ERROR: x=10 in a line\n \n"
	printable = "=3D=3D7=3D=3DERROR: x=3D10 in=\n a line\n=20\n"
	headers   = "From: Ada <ada@example.org>\nSubject: A crash\n"
	separator = "From 1a2b Mon Sep 17 00:00:00 2001\n"
	asQuoted  = "Content-Transfer-Encoding: quoted-printable\n\n" + printable
)

func readSaved(t *testing.T, saved string) (string, error) {
	path := filepath.Join(t.TempDir(), "saved.eml")
	require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
	content, err := Patch.Read(path)
	return string(content), err
}

func TestASavedMailIsDecoded(t *testing.T) {
	asBase64 := "Content-Transfer-Encoding: BASE64\n\n" + base64.StdEncoding.EncodeToString([]byte(plain)) + "\n"
	mailbox := separator + headers + asQuoted + "\n" + separator + headers + "\n" + plain
	multipart := headers + "Content-Type: multipart/mixed; boundary=b\n\n" +
		"--b\n" + asQuoted + "\n" +
		"--b\nContent-Type: text/html\n\n" + plain + "\n" +
		"--b\n" + asBase64 +
		"--b--\n"
	cutInHTML := headers + "Content-Type: multipart/mixed; boundary=outer\n\n" +
		"--outer\nContent-Type: multipart/alternative; boundary=b\n\n" +
		"--b\n" + asQuoted + "\n" +
		"--b\nContent-Type: text/html\n\n<p>cut o"
	for saved, copies := range map[string]int{
		headers + asQuoted:             1,
		separator + headers + asBase64: 1,
		mailbox:                        2,
		cutInHTML:                      1,
		multipart:                      2,
	} {
		content, err := readSaved(t, saved)
		require.NoError(t, err)
		require.True(t, strings.HasPrefix(content, headers), content)
		require.Equal(t, copies, strings.Count(content, plain), content)
	}
	_, err := readSaved(t, headers+"Content-Transfer-Encoding: base64\n\n"+plain)
	require.True(t, fault.IsSetup(err), "%v", err)
}

// A patch must match its file byte for byte, whatever the mail says of its character set.
func TestDecodingChangesNoOtherByte(t *testing.T) {
	const (
		latin1 = "Content-Type: text/plain; charset=ISO-8859-1\n"
		quoted = latin1 + "Content-Transfer-Encoding: quoted-printable\n\n"
		mixed  = "Content-Type: multipart/mixed; boundary=b\n\n"
		want   = "+caf\xe9\r\n\n"
	)
	for name, mail := range map[string]struct{ head, body string }{
		"whole mail":       {headers + quoted, "+caf=E9=0D\n"},
		"byte order mark":  {"\ufeff" + headers + quoted, "+caf=E9=0D\n"},
		"quoted envelope":  {">" + separator + headers + quoted, "+caf=E9=0D\n"},
		"part":             {headers + mixed, "--b\n" + quoted + "+caf=E9=0D\n\n--b--\n"},
		"unknown encoding": {headers + mixed, "--b\nContent-Transfer-Encoding: 8-bit\n\n" + want + "--b--\n"},
	} {
		content, err := readSaved(t, mail.head+mail.body)
		require.NoError(t, err, name)
		require.Equal(t, strings.TrimPrefix(mail.head, "\ufeff")+want, content, name)
	}
}

func TestOtherFilesKeepTheirBytes(t *testing.T) {
	for _, saved := range []string{
		separator + headers + "Content-Transfer-Encoding: 8bit\n\n" + printable,
		"a log\n" + headers + asQuoted,
		"repo: src\n",
	} {
		content, err := readSaved(t, saved)
		require.NoError(t, err)
		require.Equal(t, saved, content)
	}
}
