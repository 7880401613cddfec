package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/code-researcher/code-researcher/internal/fault"
)

const plainCase = "repo: src\nbuild: make\nreproduce: ./run\n"

func loadText(t *testing.T, dir, content string, args ...string) (Case, error) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "case.yaml"), []byte(content), 0o644))
	var flags Case
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlags(set)
	require.NoError(t, set.Parse(args))
	return Load(dir, flags)
}

func mustLoad(t *testing.T, dir, content string, args ...string) Case {
	t.Helper()
	c, err := loadText(t, dir, content, args...)
	require.NoError(t, err, content)
	return c
}

func TestACaseFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "repo: src\nbuild: |\n  ./configure\n  make\n" +
		"reproduce: ./run \"$INPUT\"\ninput: café\nenv:\n  CC: gcc\n"
	dir := t.TempDir()
	want := mustLoad(t, dir, clean)
	require.Equal(t, "./configure\nmake\n", want.Build)
	require.Equal(t, []string{filepath.Join(dir, "café")}, want.Input)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, saved := range []string{
		strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(clean, "\n", "\r"),
		"\ufeff" + clean,
		utf16,
		strings.ReplaceAll(clean, "é", "\xe9"),
		strings.TrimSpace(clean),
		"\n\n# My crash\n---\n" + clean + "\n\n",
		clean + "test:\ncorpus: ~\n",
		strings.Replace(clean, "src", "src  # here", 1),
		strings.Replace(clean, "input: café", "input: [café]", 1),
		strings.Replace(clean, "input: café", "input:\n  - café", 1),
		strings.Replace(clean, "input: café", "input: >-\n  café", 1),
		strings.Replace(clean, "repo: ", "repo:\t", 1),
		strings.ReplaceAll(clean, " ", "\u00a0"),
		strings.ReplaceAll(clean, "  ", "\t"),
		"```yaml\n" + clean + "```\n",
	} {
		require.Equal(t, want, mustLoad(t, dir, saved), "%q", saved)
	}
}

func TestValuesStayAsTheyWereTyped(t *testing.T) {
	dir := t.TempDir()
	for _, commit := range []string{
		"1234567", "0012345", "1234e56", "1e10000", "6.10", "0x12345", "0b10101",
		"12345678901234567890123456789012345678901", "true",
	} {
		require.Equal(t, commit, mustLoad(t, dir, plainCase+"commit: "+commit).Commit)
	}
	withEnv := mustLoad(t, dir, plainCase+"env: {A: 010, B: yes, C: 1.50}")
	require.Equal(t, []string{"A=010", "B=yes", "C=1.50"}, withEnv.Environ())
	require.Equal(t, []string{filepath.Join(dir, "001")}, mustLoad(t, dir, plainCase+"input: 001").Input)
	for typed, want := range map[string]time.Duration{
		"90":     90 * time.Second,
		"1.5":    1500 * time.Millisecond,
		"2m":     2 * time.Minute,
		"1m 30s": 90 * time.Second,
	} {
		require.Equal(t, want, mustLoad(t, dir, plainCase+"timeout: "+typed).Timeout)
	}
}

func TestMistakesAreNamedWithTheirCure(t *testing.T) {
	for content, want := range map[string]string{
		plainCase + "tests: make check":                       `line 4: unknown key "tests"; did you mean "test"?`,
		"repo: src\nkernel:\n  confg: x":                      `did you mean "config"?`,
		plainCase + "kernel-ssh-key: id":                      "indent `ssh_key:` under `kernel:`",
		plainCase + "config: .config":                         "indent `config:` under `kernel:`",
		plainCase + "test: ! ./run bad":                       "line 4: `test` starts with `!`",
		plainCase + "test: [ -f x ] || make x":                "under `KEY: |`",
		plainCase + "test:\n- make\n- make check":             "join commands with &&",
		plainCase + "env: A=1":                                "`env` takes keys",
		"repo: src\nkernel:\n  memory: 2G":                    "line 3: `memory` takes a whole number",
		plainCase + "timeout: soon":                           "write it as 30s",
		plainCase + "timeout: -1":                             "above zero",
		plainCase + "build: again":                            "build",
		plainCase + "env: [A=1]":                              "env",
		"build: make\nreproduce: ./run":                       "add `repo: PATH`",
		"repo: src\nreproduce: ./run":                         "add `build: COMMAND`",
		"repo: src\nbuild: make":                              "add `reproduce: COMMAND`",
		"repo: src\nbuild: make\nreproduce: ./run \"$INPUT\"": "add `input: FILE`",
		"":                             "add `repo: PATH`",
		"just some words":              "case.yaml",
		strings.Repeat("# log\n", 1e5): "--crash",
	} {
		_, err := loadText(t, t.TempDir(), content)
		require.ErrorContains(t, err, want, "%.80s", content)
		require.True(t, fault.IsSetup(err), "%v", err)
	}
	_, err := Load(filepath.Join(t.TempDir(), "absent.yaml"), Case{})
	require.True(t, fault.IsSetup(err), "%v", err)
}

func TestFlagsOverrideTheFile(t *testing.T) {
	dir := t.TempDir()
	workDir := t.TempDir()
	t.Chdir(workDir)
	c := mustLoad(t, dir, plainCase+"input: [a, b]\nenv: {A: 1, B: 2}\ntimeout: 5",
		"--input=c", "--env", `B=x,"y"=z`, "--build=ninja")
	require.Equal(t, []string{filepath.Join(workDir, "c")}, c.Input, "a flag's path starts from the working folder")
	require.Equal(t, filepath.Join(dir, "src"), c.Repo)
	require.Equal(t, []string{"A=1", `B=x,"y"=z`}, c.Environ())
	require.Equal(t, "ninja", c.Build)
	require.Equal(t, 5*time.Second, c.Timeout)
	require.Nil(t, c.Kernel)

	alone, err := Load("", Case{Repo: "git@example.org:project.git", Build: "make", Reproduce: "./run"})
	require.NoError(t, err)
	require.Equal(t, "git@example.org:project.git", alone.Repo)
}
