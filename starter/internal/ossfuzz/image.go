package ossfuzz

import (
	"cmp"
	"context"
	"os/exec"
	"path"
	"path/filepath"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/image"
)

// projectImage is the image that a project's Dockerfile gives.
type projectImage struct {
	pin   image.Pin
	files image.Unpacked
}

// openImage unpacks an image, which the builds then share, and refuses one that is not a project's.
func openImage(ctx context.Context, opened config.State, source string) (projectImage, error) {
	pin, err := image.Resolve(ctx, opened.Blobs, source)
	if err != nil {
		return projectImage{}, err
	}
	files, err := pin.Unpack(ctx, opened.Dir, opened.Blobs)
	if err != nil {
		return projectImage{}, err
	}
	m := projectImage{pin: pin, files: files}
	switch {
	case !m.hasProgram("compile") || !path.IsAbs(pin.Env["SRC"]) || !path.IsAbs(pin.Env["OUT"]):
		return m, fault.Setup("the image lacks `compile`, $SRC or $OUT, so it is not made from OSS-Fuzz's " +
			"base-builder; give one that is, or write a case with `image` and your own `build`")
	case !files.Has(path.Join(m.src(), "build.sh")):
		return m, fault.Setup("the image has no %s/build.sh; give the project's image and not the base, "+
			"or have the Dockerfile copy the script there", m.src())
	}
	return m, nil
}

func (m projectImage) src() string { return path.Clean(m.pin.Env["SRC"]) }

// workDir is where build.sh and run_tests.sh start.
func (m projectImage) workDir() string { return path.Join("/", cmp.Or(m.pin.WorkDir, m.src())) }

func (m projectImage) hasProgram(name string) bool {
	return m.files.Find(filepath.SplitList(m.pin.Env["PATH"]), name) != ""
}

func (m projectImage) hasTests() bool { return m.files.Has(path.Join(m.src(), "run_tests.sh")) }

// canCache reports whether builds will find ccache. The sandbox lends the host's to an image that has none.
func (m projectImage) canCache() bool {
	_, err := exec.LookPath("ccache")
	return err == nil || m.hasProgram("ccache")
}

// hostPath returns where one of the image's folders is on this machine.
func (m projectImage) hostPath(folder string) (string, error) {
	resolved, err := m.files.Resolve(folder)
	return filepath.Join(m.files.Root(), resolved), err
}
