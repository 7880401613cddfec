package validator

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func installScript(t *testing.T, path, script string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o755))
}

// builtBy returns the version that a stand-in for a compiler wrote into the case's unpatched build.
func (p *project) builtBy() string {
	p.t.Helper()
	version, err := os.ReadFile(filepath.Join(p.open(config.Case{}).unpatched(p.t).Src(), "version"))
	require.NoError(p.t, err)
	return strings.TrimSpace(string(version))
}

func TestAnUpgradedCompilerGetsANewTree(t *testing.T) {
	const onPath = "env: {PATH: 'MOUNT/tools:/usr/bin:/bin'}\n"
	// Each case can reach the tool, which is in a mount. The sources have a Makefile that runs cc.
	for name, c := range map[string]struct{ tool, caseFile string }{
		"on the PATH":       {"tools/cc", onPath + "build: make"},
		"an assembler":      {"tools/as", onPath + "build: make CC=as"},
		"a linker":          {"tools/x86_64-linux-gnu-ld.gold", onPath + "build: x86_64-linux-gnu-ld.gold"},
		"behind a wrapper":  {"tools/clang-17", onPath + "build: MOUNT/ccache clang-17"},
		"CC":                {"tools/odd", "env: {CC: MOUNT/ccache MOUNT/tools/odd}\nbuild: make"},
		"CXX":               {"tools/odd", "env: {CXX: odd, PATH: 'MOUNT/tools:/bin'}\nbuild: $CXX"},
		"CC in the command": {"tools/odd", onPath + `build: make CC="MOUNT/ccache odd"`},
		"named by path":     {"deep/down/odd", "build: MOUNT/deep/down/odd"},
		"under a variable":  {"deep/down/odd", "env: {SDK: MOUNT/deep}\nbuild: true && \"$SDK\"/down/odd"},
		"PATH in a command": {"deep/down/cc", "build: PATH=MOUNT/deep/down:$PATH make"},
		"in the setup":      {"deep/down/odd", "setup: MOUNT/deep/down/odd\nbuild: 'true'"},
		"in a script":       {"deep/down/odd", "build: sh $CASE_DIR/build.sh"},
		"only in the mount": {"llvm/bin/clang", "build: cd MOUNT; tool=$PWD/llvm/bin/clang; cd -; $tool"},
	} {
		t.Run(name, func(t *testing.T) {
			mount := t.TempDir()
			caseFile := strings.ReplaceAll("mounts: MOUNT\nreproduce: 'true'\n"+c.caseFile, "MOUNT", mount)
			p := newProject(t, files{"Makefile": "all:\n\t$(CC)\n"}, caseFile, nil)
			if strings.Contains(caseFile, "build.sh") {
				p.write(files{"build.sh": filepath.Join(mount, c.tool)})
			}
			installScript(t, filepath.Join(mount, "ccache"), `exec "$@"`)
			for _, version := range []string{"9.0", "10.0"} {
				installScript(t, filepath.Join(mount, c.tool), "echo "+version+" >version")
				require.Equal(t, version, p.builtBy())
			}
		})
	}
}

func TestOtherProgramsLeaveTheTreeAlone(t *testing.T) {
	mount := t.TempDir()
	p := newProject(t, share, shareCase+"mounts: "+mount+"\nenv: {PATH: '"+mount+":/usr/bin:/bin'}\n", nil)
	tree := p.open(config.Case{}).unpatched(t).Dirs
	for _, name := range []string{"editor", "clang-format", "ldd", "gcov"} {
		installScript(t, filepath.Join(mount, name), "true")
	}
	require.Equal(t, tree, p.open(config.Case{}).unpatched(t).Dirs)
}

func TestAPatchIsNotComparedWithTheOldCompilersOutcomes(t *testing.T) {
	mount := t.TempDir()
	caseFile := "mounts: " + mount + "\n" + strings.Replace(meanCase, "cc ", mount+"/cc ", 1)
	source := strings.Replace(mean["mean.c"], "sum / count", "sum / count + VERSION", 1)
	p := newProject(t, meanSamples.plus(files{"mean.c": source}), caseFile, meanInput)
	for _, version := range []string{"9", "10"} {
		installScript(t, filepath.Join(mount, "cc"), "exec cc -DVERSION="+version+` "$@"`)
		accepted := p.crashing().expect(p.meanPatch(meanFix), runs.Accepted)
		requireCheck(t, accepted, "neighbours", runs.Passed, "no crash and the same result")
		for _, check := range accepted.Checks {
			require.NotContains(t, check.Evidence, "varies from run to run")
		}
	}
}

// A run that was interrupted may go on after an upgrade, with the baseline that it had.
func TestNoPatchIsJudgedOnABuildThatHasNotShownTheCrash(t *testing.T) {
	mount := t.TempDir()
	caseFile := "mounts: " + mount + "\n" + strings.Replace(shareCase, "cc ", mount+"/cc ", 1)
	p := newProject(t, share, caseFile, nil)
	installScript(t, filepath.Join(mount, "cc"), `exec cc "$@"`)
	p.crashing()
	installScript(t, filepath.Join(mount, "cc"), `exec cc -g "$@"`)
	p.expect(p.shareNoFix(), runs.StillCrashes)
	installScript(t, filepath.Join(mount, "cc"), `sed 's/argc - 1/argc/' share.c | cc -o share -xc -`)
	_, err := p.Judge(t.Context(), p.baseline, p.shareNoFix())
	require.ErrorContains(t, err, "no longer shows the crash")
}
