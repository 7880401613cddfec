package starter

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// installations each leave a program at $BIN/code-researcher. They run in the checkout, with its
// owner's Go caches, and fetch nothing.
var installations = map[string]string{
	"a binary built here": `make build; cp bin/code-researcher "$BIN"`,

	"a clone": `
		git clone -q "file://$PWD" "$WORK/clone"
		make -C "$WORK/clone" build
		cp "$WORK/clone/bin/code-researcher" "$BIN"`,

	// Go makes the module's zip from a tag, by its own rules, in a cache whose layout is a proxy's.
	// The version is new each time, and is taken out of the shared module cache afterwards.
	"go install": `
		module=$(go list -m) version=v0.0.0-test$$ cache=$(go env GOMODCACHE)
		git clone -q --bare "file://$PWD" "$WORK/origin"
		git -C "$WORK/origin" tag "$version"
		export GOSUMDB=off GIT_ALLOW_PROTOCOL=file
		export GIT_CONFIG_COUNT=1
		export GIT_CONFIG_KEY_0="url.file://$WORK/origin.insteadOf" GIT_CONFIG_VALUE_0="https://$module"
		cd "$WORK"
		GOMODCACHE="$WORK/modules" GOPROXY=direct go mod download -modcacherw "$module@$version"
		echo "$version" >"$WORK/modules/cache/download/$module/@v/list"
		trap 'rm -rf "$cache/$module@$version" "$cache/cache/download/$module/@v/$version".*' EXIT
		proxies="file://$WORK/modules/cache/download,file://$cache/cache/download"
		GOBIN="$BIN" GOPROXY="$proxies" go install -modcacherw "$module@$version"
		"$BIN/code-researcher" --version | grep -F "$version"`,
}

// nobody stands in for an ordinary user when the tests are run by root.
const nobody = 65534

func giveToNobody(t *testing.T, dir string) {
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		return os.Lchown(path, nobody, nobody)
	})
	require.NoError(t, err)
}

func TestInstalledProgramsFollowTheManual(t *testing.T) {
	if !slowExamples {
		t.Skip("run `make test-install`")
	}
	for way, script := range installations {
		t.Run(way, func(t *testing.T) { installAndFollowManual(t, script) })
	}
}

// fromArchives also starts the arm64 program under emulation, where it can build nothing.
const fromArchives = `
	mkdir "$WORK/amd64" "$WORK/arm64"
	(cd dist && sha256sum --check checksums.txt)
	for arch in amd64 arm64; do
		tar -xf dist/*_linux_$arch.tar.gz -C "$WORK/$arch" --strip-components 1
	done
	qemu-aarch64 "$WORK/arm64/code-researcher" --version
	cp "$WORK/amd64/code-researcher" "$BIN"`

func TestTheReleaseArchivesFollowTheManual(t *testing.T) {
	if !slowExamples {
		t.Skip("run `make test-release`")
	}
	installAndFollowManual(t, fromArchives)
}

func installAndFollowManual(t *testing.T, script string) {
	bin := t.TempDir()
	work := t.TempDir()
	install := exec.CommandContext(t.Context(), "sh", "-ec", script)
	install.Dir = ".."
	install.Env = append(os.Environ(), "BIN="+bin, "WORK="+work)
	output, err := install.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.NoError(t, os.RemoveAll(work))

	n := newNewcomer(t, filepath.Join(bin, "code-researcher"))
	if os.Getuid() == 0 {
		n.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		giveToNobody(t, filepath.Dir(bin))
	}
	require.NotEqual(t, "0", strings.TrimSpace(n.sh("id -u")))
	n.sh("code-researcher doctor")
	n.follow(readManualPage(t, "../docs/getting-started.md"), false)
	require.FileExists(t, n.path("demo-results/fix.patch"))
	require.FileExists(t, n.path("results/fix.patch"))
}
