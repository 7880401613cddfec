package ossfuzz

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/starter/internal/scaffold"
	"github.com/code-researcher/code-researcher/validator"
)

const (
	// pieceSize is as much as the validator takes of a script's output, with room for a mark.
	pieceSize = 4<<20 - 1
	// maxSeedArchive bounds a seed corpus as the build packs it.
	maxSeedArchive = 128 << 20
	// A patch is tried on each seed, so there are only as many as fit in the minute that this may take.
	maxSeeds    = 500
	maxSeedSize = 512 << 10
)

// built is the case's unpatched build, which `fix` and `validate` then use as it is.
type built struct {
	*validator.Validator
	blobs *store.Store
}

// build makes the unpatched build of a case file that has no reproducer yet.
func (s *starting) build(ctx context.Context) (built, error) {
	loaded, err := config.Load(s.Out, config.Case{Reproduce: "true"})
	if err != nil {
		return built{}, err
	}
	pinned, err := loaded.Pin(ctx, s.state.Dir, s.state.Blobs)
	for _, warning := range pinned.Warnings {
		s.warn("%s", warning)
	}
	if err != nil {
		return built{}, err
	}
	v, err := validator.New(ctx, s.state.Dir, s.state.Blobs, pinned, config.Defaults().Checking)
	if err != nil {
		return built{}, err
	}
	v.OnProgress(s.Say)
	s.say("Running build.sh on commit %.12s.", pinned.Commit)
	return built{Validator: v, blobs: s.state.Blobs}, v.Build(ctx)
}

// output runs a script in the build's $OUT, and returns what it prints.
func (b built) output(ctx context.Context, script string) ([]byte, error) {
	// The validator takes no output for a failure, so a mark comes first.
	printed, problem, err := b.MakeInput(ctx, "printf .; cd \"$OUT\" || exit\n"+script)
	if err != nil {
		return nil, err
	}
	if problem != "" {
		return nil, fault.Setup("the build's $OUT cannot be read, so correct the image: %s", problem)
	}
	content, err := b.blobs.Get(ctx, printed)
	return bytes.TrimPrefix(content, []byte(".")), err
}

// targets returns the names of the programs in $OUT that are fuzz targets. OSS-Fuzz too goes by this word.
func (b built) targets(ctx context.Context) ([]string, error) {
	names, err := b.output(ctx, `for file in *; do
	case $file in *.o | *.a | *.so | *.so.* | llvm-symbolizer) continue ;; esac
	if [ -f "$file" ] && [ -x "$file" ] && grep -q LLVMFuzzerTestOneInput "./$file"; then echo "$file"; fi
done`)
	return strings.FieldsFunc(string(names), func(r rune) bool { return r == '\n' }), err
}

// read returns a file of $OUT, or nothing if it is absent. It stops soon after the limit.
func (b built) read(ctx context.Context, name string, limit int) ([]byte, error) {
	var content []byte
	for len(content) <= limit {
		piece, err := b.output(ctx, fmt.Sprintf("if [ -f %[1]s ]; then tail -c +%[2]d %[1]s | head -c %[3]d; fi",
			scaffold.ShellWords("./"+name), len(content)+1, pieceSize))
		content = append(content, piece...)
		if err != nil || len(piece) < pieceSize {
			return content, err
		}
	}
	return content, nil
}

// unpackSeeds writes some of an archive's files into a new folder, and returns how many it wrote and how many there
// are. They are named by their content, so the archive has no say in where they go.
func unpackSeeds(archive []byte, folder string) (written, total int, err error) {
	reader, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return 0, 0, err
	}
	files := slices.DeleteFunc(reader.File, func(file *zip.File) bool { return !file.Mode().IsRegular() })
	total = len(files)
	files = slices.DeleteFunc(files, func(file *zip.File) bool { return file.UncompressedSize64 > maxSeedSize })
	files = spread(files, maxSeeds)
	for _, file := range files {
		if err := unpackSeed(file, folder); err != nil {
			return 0, total, err
		}
	}
	return len(files), total, nil
}

func unpackSeed(file *zip.File, folder string) error {
	reader, err := file.Open()
	if err != nil {
		return err
	}
	defer reader.Close()
	content, err := io.ReadAll(reader) // it fails past the size that the archive states
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	sum := sha256.Sum256(content)
	return os.WriteFile(filepath.Join(folder, fmt.Sprintf("%x", sum[:8])), content, 0o644)
}
