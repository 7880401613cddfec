package predictions

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

func read(t *testing.T, content string) ([]Prediction, error) {
	path := filepath.Join(t.TempDir(), "preds")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return Read(path)
}

func TestEveryFormatReadsAlike(t *testing.T) {
	const (
		diff         = `"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"`
		terminalDiff = `"\r\n--- a/x\r\n+++ b/x\r\n@@ -1 +1 @@\r\n-a\r\n+b"`

		a = `{"model_name_or_path": "m", "instance_id": "a", "model_patch": ` + diff + `}`
		b = `{"model_name_or_path": "m", "instance_id": "b", "model_patch": null}`
	)
	for name, content := range map[string]string{
		"SWE-agent's preds.json": "{\n    \"b\": " + b + ",\n    \"a\": " + a + "\n}",
		"Agentless's lines":      a[:len(a)-1] + `, "original_file_content": ["x"], "try_count": 1}` + "\n" + b + "\n",
		"a list":                 "[" + a + "," + b + "]",
		"saved on Windows":       "\ufeff" + a + "\r\n\r\n" + b + "\r\n",
		"from a terminal":        strings.Replace(a, diff, terminalDiff, 1) + b,
		"keyed without ids": `{"a": {"model_name_or_path": "m", "model_patch": [` + diff + `]},
			"b": {"model_name_or_path": "m", "model_patch": " \n"}}`,
	} {
		got, err := read(t, content)
		require.NoError(t, err, name)
		require.Equal(t, []Prediction{{"a", "m", "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"}, {"b", "m", ""}}, got, name)
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	for _, c := range []struct{ content, want string }{
		{"", "holds no prediction"},
		{"{}", "holds no prediction"},
		{"--- a/x", "entry 1"},
		{`{"model_patch": "x"}`, "no instance_id"},
		{`{"instance_id": "a", "model_patch": ""} {"instance_id": "b"}`, "entry 2: b has no model_patch"},
		{`{"instance_id": "a", "model_patch": "`, "entry 1"},
	} {
		_, err := read(t, c.content)
		require.ErrorContains(t, err, c.want, c.content)
		require.True(t, fault.IsSetup(err))
	}
}
