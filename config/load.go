package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"dario.cat/mergo"
	"github.com/adrg/xdg"
)

// Load reads a case file, or the case.yaml in a folder, and lays over it the keys that flags has set.
// With an empty path the flags are the whole case.
func Load(path string, flags Case) (Case, error) {
	workDir, err := os.Getwd()
	if err != nil {
		return Case{}, err
	}
	var c Case
	if path != "" {
		if c, err = readCase(path); err != nil {
			return Case{}, err
		}
	} else if strings.Contains(flags.commands(), "CASE_DIR") {
		c.dir = workDir
	}
	flags.normalizeFlags(workDir)
	if err := mergo.Merge(&c, flags, mergo.WithOverride); err != nil {
		return Case{}, err
	}
	return c, c.check()
}

// normalizeFlags prepares a case that flags have filled in to be laid over another.
func (c *Case) normalizeFlags(workDir string) {
	// AddFlags always makes a Kernel, but only a case that sets some of it is a kernel's.
	if c.Kernel != nil && reflect.ValueOf(*c.Kernel).IsZero() {
		c.Kernel = nil
	}
	c.resolvePaths(workDir)
}

func readCase(path string) (Case, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Case{}, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "case.yaml")
	}
	var c Case
	if err := readYAML(path, &c); err != nil {
		return Case{}, err
	}
	c.file = path
	c.dir = filepath.Dir(path)
	c.resolvePaths(c.dir)
	return c, nil
}

func expandHome(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		return filepath.Join(xdg.Home, rest)
	}
	return path
}
