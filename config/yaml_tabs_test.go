package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

func TestOneLineWithATabIsReadAsItWasMeant(t *testing.T) {
	want, wantEndpoint, err := applySettings(t, twoProfiles, "", "")
	require.NoError(t, err)
	for spaced, tabbed := range map[string]string{
		"    model: 4.10":     "\tmodel: 4.10",
		"    base_url: https": "\tbase_url: https",
		"    price_input: 2":  "\t\tprice_input: 2",
		"    key_variable":    "\t  key_variable",
		"  hosted:":           "\thosted:",
	} {
		got, endpoint, err := applySettings(t, strings.Replace(twoProfiles, spaced, tabbed, 1), "", "")
		require.NoError(t, err, tabbed)
		require.Equal(t, want, got, tabbed)
		require.Equal(t, wantEndpoint, endpoint, tabbed)
	}
	c := mustLoad(t, t.TempDir(), "repo: src\nreproduce: ./run\nbuild: |\n    ./configure\n\tmake\n")
	require.Equal(t, "./configure\nmake\n", c.Build)
}

func TestATabThatCannotBeReadIsNamed(t *testing.T) {
	for file, line := range map[string]string{
		"default: a\n\tprofiles:\n  a:\n    model: m\n":        "line 2 ",
		"profiles:\n  a:\n    model: m\n  \tprice_input: 2\n":  "line 4 ",
		"profiles:\n\t\n  a:\n    model: m\n\tprice_input: \n": "line 5 ", // a key of a, or else a profile
	} {
		_, _, err := applySettings(t, file, "", "")
		require.True(t, fault.IsSetup(err), "%q: %v", file, err)
		require.ErrorContains(t, err, line+"is indented with a tab")
		require.ErrorContains(t, err, "spaces")
	}
	_, err := loadText(t, t.TempDir(), "repo: src\n\tbuild: make\nreproduce: ./run\n")
	require.ErrorContains(t, err, "line 2 is indented with a tab")
}

func TestATabInsideAScriptIsKept(t *testing.T) {
	const script = "repo: src\nreproduce: ./run\nbuild: |\n  make -f - <<END\n  all:\n  \tcc a.c\n  END\n"
	require.Contains(t, mustLoad(t, t.TempDir(), script).Build, "all:\n\tcc a.c\n")
	_, err := loadText(t, t.TempDir(), script+"tset: true\n")
	require.ErrorContains(t, err, `unknown key "tset"`)
	require.NotContains(t, err.Error(), "a tab")
}
