package validator

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/image"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// lendable are the programs that our own scripts, the sanitizers and the fuzzers call, and that an image may lack.
var lendable = []string{"cat", "cmp", "env", "head", "mkdir", "mv", "llvm-symbolizer", "afl-fuzz"}

// openedImage is the case's image on this machine.
type openedImage struct {
	image.Unpacked
	// lent shows the host's copies of the lendable programs that the image lacks.
	lent []sandbox.Mount
}

func (v *Validator) hasImage() bool { return !v.pinned.ImagePin.IsZero() }

// openImage returns the files of the case's image, if it has one. They stay for as long as the session does.
func (s *session) openImage(ctx context.Context) (buildtree.Dirs, error) {
	if !s.hasImage() {
		return "", nil
	}
	s.progress.set("fetching and unpacking the image")
	// The session may outlast the context of this call, which must still be able to stop a download.
	held, release := context.WithCancel(context.WithoutCancel(ctx))
	s.releaseImage = release
	defer context.AfterFunc(ctx, release)()

	unpacked, err := s.pinned.ImagePin.Unpack(held, s.state, s.blobs)
	if err != nil {
		return "", err
	}
	if err := s.checkMountPoints(unpacked); err != nil {
		return "", err
	}
	opened := &openedImage{Unpacked: unpacked}
	if s.pinned.Kernel == nil {
		if opened.lent, err = unpacked.Lend(held, s.state, s.caseBox().SearchPath(), lendable); err != nil {
			return "", err
		}
	}
	s.image.Store(opened)
	return buildtree.Dirs(unpacked), nil
}

// checkMountPoints refuses a path that leads through one of the image's links, which the sandbox would have to remove.
func (v *Validator) checkMountPoints(unpacked image.Unpacked) error {
	for _, point := range append([]string{v.checkout}, v.pinned.Mounts...) {
		folder := path.Dir(point)
		resolved, err := unpacked.Resolve(folder)
		if err != nil {
			return fault.Setup("%s cannot be reached in the image: %v; change `checkout` or `mounts`", point, err)
		}
		if resolved != folder {
			return fault.Setup("%s cannot be mounted, since in the image %s is a link to %q; "+
				"change `checkout` or `mounts` to a path with no link in it", point, folder, resolved)
		}
	}
	return nil
}

// imageEnviron returns the image's variables as sorted NAME=value pairs.
func (v *Validator) imageEnviron() []string {
	var pairs []string
	env := v.pinned.ImagePin.Env
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	return pairs
}

// overImage returns the variable of a sanitizer's options, with ours after those that the image gives it.
func (v *Validator) overImage(name, options string) string {
	if own := v.pinned.ImagePin.Env[name]; own != "" {
		return name + "=" + own + ":" + options
	}
	return name + "=" + options
}

// lendPrograms adds the host's programs to the end of a box's PATH. No build gets them, so none depends on the host.
func (v *Validator) lendPrograms(box *sandbox.Box) {
	opened := v.image.Load()
	if opened == nil || len(opened.lent) == 0 {
		return
	}
	box.Mounts = append(box.Mounts, opened.lent...)
	box.Env = append(box.Env, "PATH="+strings.Join(append(box.SearchPath(), image.LentPrograms), ":"))
}

// placeFrames uses what is known of where our own build had its files, so that no frame is matched by its name alone.
// An image often holds other projects' sources, beside the checkout.
func (v *Validator) placeFrames(report *crash.Report) {
	opened := v.image.Load()
	for _, stack := range report.Stacks {
		for i := range stack.Frames {
			frame := &stack.Frames[i]
			if inside, found := strings.CutPrefix(path.Clean(frame.File), v.checkout+"/"); !found {
				frame.Foreign = opened != nil && path.IsAbs(frame.File) && opened.Has(frame.File)
			} else if v.checkout != guestSrc {
				frame.File = inside
			}
		}
	}
}

// imageWarnings says that an image is being copied, which is slow.
func (v *Validator) imageWarnings(ctx context.Context) []string {
	if !v.hasImage() {
		return nil
	}
	if err := v.trees.CheckOverlays(ctx); err != nil {
		return []string{"each copy of the build holds a whole copy of the image, since overlays do not work " +
			"in the state folder; `code-researcher doctor` says why"}
	}
	return nil
}
