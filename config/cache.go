package config

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// cacheFolder is a folder that the sandbox uses only for a kernel's cache.
const cacheFolder = "/ccache"

func (c Case) checkCache() error {
	if c.Cache == "" {
		return nil
	}
	if c.Kernel != nil {
		return fault.Setup("a kernel's build keeps its own cache; leave out `cache`")
	}
	overlaps := func(other string) bool {
		return strings.HasPrefix(c.Cache+"/", other+"/") || strings.HasPrefix(other, c.Cache+"/")
	}
	taken := slices.Concat(sandboxFolders, systemFolders, []string{"/tmp", path.Clean(cmp.Or(c.Checkout, "/src"))})
	taken = slices.DeleteFunc(taken, func(folder string) bool { return folder == cacheFolder })
	if !plainFolder.MatchString(c.Cache) || c.Cache != path.Clean(c.Cache) || slices.ContainsFunc(taken, overlaps) {
		return fault.Setup("cache is %q; give the absolute path of a folder that holds nothing else, such as %s",
			c.Cache, cacheFolder)
	}
	return nil
}
