package validator

import (
	"cmp"
	"context"
	"maps"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/image"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
)

const symbolizer = "llvm-symbolizer"

// lendable are the programs that our own scripts and checks call, and that an image may lack.
var lendable = []string{"cat", "cmp", "env", "head", "mkdir", "mv", "afl-fuzz"}

// openedImage is the case's image on this machine.
type openedImage struct {
	image.Unpacked
	// lent shows the host's copies of the lendable programs that the image lacks.
	lent []sandbox.Mount
	// symbolizer is the path of the program that gives sanitizers their source lines. It is empty if there is none.
	symbolizer string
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
		if err := opened.borrow(held, s.state, s.caseBox().SearchPath()); err != nil {
			return "", err
		}
	}
	s.image.Store(opened)
	return buildtree.Dirs(unpacked), nil
}

// borrow finds the programs that we need, among the image's folders of programs or else on the host.
func (o *openedImage) borrow(ctx context.Context, dir state.Dir, folders []string) (err error) {
	lacking := slices.DeleteFunc(slices.Clone(lendable), func(name string) bool { return o.Find(folders, name) != "" })
	o.symbolizer = cmp.Or(o.Find(folders, symbolizer), o.Find(folders, symbolizer+"-[0-9]*"))
	if _, missing := exec.LookPath(symbolizer); o.symbolizer == "" && missing == nil {
		lacking = append(lacking, symbolizer)
		o.symbolizer = path.Join(image.LentPrograms, symbolizer)
	}
	o.symbolizer = cmp.Or(o.symbolizer, o.Find(folders, "addr2line"))
	o.lent, err = image.Lend(ctx, dir, lacking)
	return err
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
	if opened == nil {
		return
	}
	if len(opened.lent) > 0 {
		box.Mounts = append(box.Mounts, opened.lent...)
		box.Env = append(box.Env, "PATH="+strings.Join(append(box.SearchPath(), image.LentPrograms), ":"))
	}
	if opened.symbolizer == "" {
		return
	}
	// Debian's sanitizers do not search the PATH. These come first, so that the image and the case override them.
	for _, sanitizer := range []string{"ASAN", "LSAN", "MSAN", "TSAN", "UBSAN"} {
		box.Env = slices.Insert(box.Env, 0, sanitizer+"_SYMBOLIZER_PATH="+opened.symbolizer)
	}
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
