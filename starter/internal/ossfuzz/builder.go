package ossfuzz

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Builders are the programs that can build a Dockerfile, in order of preference.
var Builders = []string{"buildah", "podman", "docker"}

// stopTime is what an interrupted builder gets to clean up.
const stopTime = 30 * time.Second

// builder is one of Builders.
type builder string

// findBuilder returns the wanted builder, or the first that is installed.
func findBuilder(wanted string) (builder, error) {
	names := Builders
	if wanted != "" {
		if !slices.Contains(Builders, wanted) {
			return "", fault.Setup("there is no builder %q; %s", wanted, text.Suggest(wanted, Builders))
		}
		names = []string{wanted}
	}
	for _, name := range names {
		if _, err := exec.LookPath(name); err == nil {
			return builder(name), nil
		}
	}
	return "", fault.Setup("the Dockerfile must be built, but %s is not installed; "+
		"install it, or give the project's ready image with --image", strings.Join(names, " or "))
}

var notInTags = regexp.MustCompile(`[^a-z0-9]+`)

// build makes a definition's image, and saves it as an archive. The builder keeps its layers for the next time.
func (b builder) build(ctx context.Context, d definition, archive string) error {
	dockerfile := filepath.Join(d.dir, "Dockerfile")
	if !exists(dockerfile) {
		return fault.Setup("%s has no Dockerfile; give the project's ready image with --image", d.dir)
	}
	tag := "localhost/code-researcher/oss-fuzz" + strings.TrimSuffix(
		notInTags.ReplaceAllString("-"+strings.ToLower(d.name), "-"), "-")
	args := []string{"build", "--tag", tag, "--file", dockerfile}
	if b != "docker" {
		// In the other format, the instruction SHELL is ignored.
		args = append(args, "--layers", "--format", "docker")
	}
	if output, err := b.run(ctx, "", append(args, d.context)...); err != nil {
		return b.failure(ctx, "build "+dockerfile, output, err)
	}
	return b.save(ctx, tag, archive)
}

// save writes a draft first, since a builder adds to an archive that exists, or refuses to.
func (b builder) save(ctx context.Context, tag, archive string) error {
	folder, err := os.MkdirTemp(filepath.Dir(archive), ".image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	// The name is relative, because buildah would end the path at a colon.
	const draft = "draft.tar"
	args := []string{"save", "--output", draft, tag}
	if b == "buildah" {
		args = []string{"push", tag, "docker-archive:" + draft}
	}
	if output, err := b.run(ctx, folder, args...); err != nil {
		return b.failure(ctx, "save the image", output, err)
	}
	return os.Rename(filepath.Join(folder, draft), archive)
}

func (b builder) run(ctx context.Context, dir string, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, string(b), args...)
	command.Dir = dir
	// A builder that is killed leaves its containers behind.
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.WaitDelay = stopTime
	return command.CombinedOutput()
}

func (b builder) failure(ctx context.Context, task string, output []byte, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.Setup("%s could not %s (%v); cure what it says below, choose another with --builder, "+
		"or give a ready image with --image\n%s", b, task, err, lastLines(output))
}

func lastLines(output []byte) string {
	const most = 20
	lines := strings.Split(strings.TrimSpace(text.Decode(output)), "\n")
	return text.Ends(strings.Join(lines[max(0, len(lines)-most):], "\n"), 4000)
}
