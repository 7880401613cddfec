package ossfuzz

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/input"
	"github.com/code-researcher/code-researcher/internal/text"
)

// liteFolder is where a repository keeps its definition for ClusterFuzzLite.
const liteFolder = ".clusterfuzzlite"

// definition is a project's folder, with what its project.yaml says.
type definition struct {
	dir  string
	name string
	// context is the folder that the Dockerfile copies from.
	context string
	// isLite is true for ClusterFuzzLite, whose context is the project's own repository.
	isLite bool

	Language   string      `yaml:"language"`
	MainRepo   string      `yaml:"main_repo"`
	Sanitizers []listEntry `yaml:"sanitizers"`
	Engines    []listEntry `yaml:"fuzzing_engines"`
}

// listEntry is a name, which may have settings under it, as in `memory: {experimental: True}`.
type listEntry string

func (e *listEntry) UnmarshalYAML(decode func(any) error) error {
	var withSettings yaml.MapSlice
	if decode(&withSettings) == nil && len(withSettings) > 0 {
		name, _ := withSettings[0].Key.(string) // any other key names nothing that we look for
		*e = listEntry(name)
		return nil
	}
	return decode((*string)(e))
}

// readDefinition takes a project's folder, a repository that has a .clusterfuzzlite folder, or a checkout of
// OSS-Fuzz that has the notice's project.
func readDefinition(dir, noticeProject string) (definition, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return definition{}, err
	}
	folders := []string{filepath.Join(dir, liteFolder), dir}
	if noticeProject != "" {
		folders = append(folders, filepath.Join(dir, "projects", noticeProject))
	}
	found := slices.IndexFunc(folders, isDefinition)
	if found < 0 {
		return definition{}, fault.Setup("%s has no project.yaml, and no Dockerfile with a build.sh; give --oss-fuzz "+
			"a folder such as oss-fuzz/projects/NAME, or a repository's %s", dir, liteFolder)
	}
	d := definition{dir: folders[found], context: folders[found]}
	if filepath.Base(d.dir) == liteFolder {
		d.isLite = true
		d.context = filepath.Dir(d.dir)
	}
	d.name = filepath.Base(d.context)
	return d, d.readProjectFile()
}

func isDefinition(dir string) bool {
	has := func(name string) bool { return exists(filepath.Join(dir, name)) }
	return has("project.yaml") || has("Dockerfile") && (has("build.sh") || filepath.Base(dir) == liteFolder)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// readProjectFile leaves the defaults if there is no project.yaml, as OSS-Fuzz does.
func (d *definition) readProjectFile() error {
	file := filepath.Join(d.dir, "project.yaml")
	if exists(file) {
		content, err := input.YAML.Read(file)
		if err != nil {
			return err
		}
		source := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(text.Decode(content))
		// A key that comes twice is no error to OSS-Fuzz.
		if err := yaml.UnmarshalWithOptions([]byte(source), d, yaml.AllowDuplicateMapKey()); err != nil {
			return fault.Setup("%s: %s\ncorrect that line", file, strings.TrimSpace(yaml.FormatError(err, false, true)))
		}
	}
	d.Language = cmp.Or(strings.ToLower(d.Language), "c++")
	if d.Language != "c" && d.Language != "c++" {
		return fault.Setup("%s says that the project is written in %s; give one whose language is c or c++",
			file, text.Line(d.Language, 40))
	}
	return nil
}

// usualSanitizer is the one to take if neither the user nor the notice names one.
func (d definition) usualSanitizer() string {
	if len(d.Sanitizers) == 0 || slices.Contains(d.Sanitizers, "address") {
		return "address"
	}
	return string(d.Sanitizers[0])
}

// listsSanitizer reports whether OSS-Fuzz builds the project with a sanitizer. ClusterFuzzLite keeps no such list.
func (d definition) listsSanitizer(name string) bool {
	if len(d.Sanitizers) == 0 {
		return d.isLite || name == "address" || name == "undefined"
	}
	return slices.Contains(d.Sanitizers, listEntry(name))
}

func (d definition) hasLibFuzzer() bool {
	return len(d.Engines) == 0 || slices.Contains(d.Engines, libFuzzer)
}
