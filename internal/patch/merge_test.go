package patch

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMergeCarriesAChangeToAnotherVersion(t *testing.T) {
	edit := Change{Path: "a.c", Before: []byte("1\n2\n3\n4\n"), After: []byte("1\n2\n3\nfixed\n")}
	added := Change{Path: "a.c", After: []byte("new\n")}
	for name, test := range map[string]struct {
		change Change
		// An empty current file is not there, and an empty result means that nothing is left to change.
		current, want string
		conflicts     bool
	}{
		"an unchanged file":           {change: edit, current: "1\n2\n3\n4\n", want: "1\n2\n3\nfixed\n"},
		"a change within the context": {change: edit, current: "1\ntwo\n3\n4\n", want: "1\ntwo\n3\nfixed\n"},
		"the change, among others":    {change: edit, current: "one\n2\n3\nfixed\n"},
		"another change of the line":  {change: edit, current: "1\n2\n3\nfour\n", conflicts: true},
		"a deleted file":              {change: edit, conflicts: true},
		"a new file":                  {change: added, want: "new\n"},
		"a new file that is there":    {change: added, current: "new\n"},
		"another file of its name":    {change: added, current: "other\n", conflicts: true},
	} {
		t.Run(name, func(t *testing.T) {
			merged, err := Merge(t.Context(), []Change{test.change}, func(string) ([]byte, error) {
				if test.current == "" {
					return nil, fs.ErrNotExist
				}
				return []byte(test.current), nil
			})
			if test.conflicts {
				require.ErrorAs(t, err, new(*Refusal))
				return
			}
			require.NoError(t, err)
			if test.want == "" {
				require.Empty(t, merged)
				return
			}
			require.Equal(t, test.want, string(merged[0].After))
			require.Equal(t, test.current, string(merged[0].Before))
		})
	}
}
