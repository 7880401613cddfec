package config

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/image"
)

var (
	// A checkout's path ends up in make's shell commands.
	plainFolder = regexp.MustCompile(`^(/[\w.+@-]+)+/?$`)
	// sandboxFolders hold something else in every sandbox.
	sandboxFolders = []string{"/case", "/out", "/proc", "/dev", "/script", "/inputs", "/fuzzing", "/ccache", "/.host"}
	// systemFolders may hold the checkout only in an image, since the host's are read-only.
	systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc"}
)

func (c Case) checkCheckout() error {
	if c.Checkout == "" {
		return nil
	}
	folder := path.Clean(c.Checkout)
	if !plainFolder.MatchString(c.Checkout) || folder != strings.TrimSuffix(c.Checkout, "/") {
		return fault.Setup("checkout is %q; give the absolute path at which commands are to find the sources, "+
			"such as /src/parser, with no spaces", c.Checkout)
	}
	holds := func(outer string) bool { return strings.HasPrefix(folder+"/", outer+"/") }
	isSystems := slices.Contains(systemFolders, folder) || c.Image == "" && slices.ContainsFunc(systemFolders, holds)
	if isSystems || folder == "/tmp" || slices.ContainsFunc(sandboxFolders, holds) {
		return fault.Setup("checkout is %s, which the sandbox needs for other files; "+
			"choose a path such as /src/parser", folder)
	}
	return nil
}

// imageFile returns the layout or the archive that the case names, if it names one.
func (c Case) imageFile() string {
	if !image.IsPath(c.Image) {
		return ""
	}
	file, _ := image.SplitPath(c.Image)
	return path.Clean(file)
}
