package buildtree

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// An image is the lowest layer of each of its builds, which then hold only what they have written to its root.
// Where there are no overlays, a build begins with a copy of all the image's files.

// layersOver reports whether builds can be laid over an image. It is false for no image.
func (p *Pool) layersOver(ctx context.Context, image Dirs) bool {
	return image != "" && p.CheckOverlays(ctx) == nil
}

// begin makes the folders of a build that starts from nothing, or from its image.
func (c *Copy) begin(ctx context.Context, layered bool) error {
	for _, folder := range []string{c.Src(), c.Out()} {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
	}
	switch {
	case layered:
		return c.layOverImage(ctx)
	case c.Image != "":
		return copyFiles(ctx, Dirs(c.Image.Root()), Dirs(c.Root()))
	}
	return os.Mkdir(c.Root(), 0o755)
}

// layOverImage shows the image beneath files that are being built in place. Closing the copy leaves the files.
func (c *Copy) layOverImage(ctx context.Context) (err error) {
	if c.overlay, err = mountOverlay(ctx, c.BuiltAt, []Dirs{c.Image}); err != nil {
		return err
	}
	c.Dirs = c.overlay.dirs()
	c.Place = c.overlay
	return nil
}

// Inherited reports whether a file, given by its path in the build's folder, is still as the image had it.
func (c *Copy) Inherited(name string) bool {
	if c.Image == "" || !strings.HasPrefix(name, rootName+"/") {
		return false
	}
	original, err := os.Lstat(filepath.Join(string(c.Image), name))
	if err != nil {
		return false
	}
	current, err := os.Lstat(filepath.Join(string(c.Dirs), name))
	return err == nil && current.Size() == original.Size() && current.ModTime().Equal(original.ModTime())
}
