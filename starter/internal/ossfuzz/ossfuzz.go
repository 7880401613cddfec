// Package ossfuzz makes a case from a project's definition for OSS-Fuzz or ClusterFuzzLite, which it leaves unchanged.
//
// The case needs of an image only what OSS-Fuzz's base-builder has: `compile`, and the variables SRC and OUT.
package ossfuzz

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/image"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/starter/internal/scaffold"
)

// Request holds what the user has given. Its paths start from the working folder. Only Dir and Out must be set.
type Request struct {
	// Dir holds the definition.
	Dir string
	// Out is the case file. Force allows it, and the files that go with it, to be replaced.
	Out   string
	Force bool
	// Image is a ready image of the project. Without one, Builder builds the Dockerfile.
	Image, Builder           string
	Repo, Commit, Checkout   string
	Crash, Target, Sanitizer string
	Input                    []string
	// Say is given lines of progress, and Warn is told of guesses and gaps. Both must be set.
	Say, Warn func(string)
}

func (r Request) say(format string, args ...any)  { r.Say(fmt.Sprintf(format, args...)) }
func (r Request) warn(format string, args ...any) { r.Warn(fmt.Sprintf(format, args...)) }

// Result says what the case is for.
type Result struct {
	Target, Sanitizer, Checkout string
}

// starting is the state of one call of Init.
type starting struct {
	Request
	state      config.State
	outputs    outputs
	definition definition
	job        job
	image      projectImage
	file       caseFile
}

// Init writes a case. It makes the unpatched build too, since only that shows the targets, their options and seeds.
func Init(ctx context.Context, opened config.State, request Request) (Result, error) {
	s := &starting{Request: request, state: opened, outputs: outputsOf(request.Out)}
	steps := []func(context.Context) error{s.readRequest, s.getImage, s.placeRepository, s.addTarget}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return Result{}, err
		}
	}
	return Result{Target: s.job.Target, Sanitizer: s.job.Sanitizer, Checkout: s.file.Checkout}, nil
}

// readRequest finds every mistake that it can before the slow steps.
func (s *starting) readRequest(ctx context.Context) (err error) {
	if s.Image != "" && s.Builder != "" {
		return fault.Setup("a ready image needs no builder; give --image or --builder")
	}
	if s.job, err = readJob(ctx, s.Crash); err != nil {
		return err
	}
	if s.definition, err = readDefinition(s.Dir, s.job.Project); err != nil {
		return err
	}
	if err := s.job.settle(s.Request, s.definition); err != nil {
		return err
	}
	for _, file := range s.Input {
		if _, err := os.Stat(file); err != nil {
			return fault.Setup("%v; check the path of --input", err)
		}
	}
	if s.Repo != "" {
		if _, err := openRepository(ctx, s.state, s.Repo, s.Commit); err != nil {
			return err
		}
	}
	if err := sandbox.Check(ctx); err != nil {
		return err
	}
	return s.outputs.prepare(s.Image == "", s.Force)
}

func (s *starting) getImage(ctx context.Context) error {
	source := s.Image
	if source == "" {
		b, err := findBuilder(s.Builder)
		if err != nil {
			return err
		}
		s.say("Building the image of %s with %s.", s.definition.name, b)
		source = s.outputs.image
		if err := b.build(ctx, s.definition, source); err != nil {
			return err
		}
	}
	workDir, err := os.Getwd()
	if err != nil {
		return err
	}
	s.say("Unpacking the image.")
	if s.image, err = openImage(ctx, s.state, image.Locate(source, workDir)); err != nil {
		return err
	}
	if !s.image.canCache() {
		s.warn("neither the image nor this machine has ccache, so each patch costs a whole build; install it here")
	}
	return nil
}

// placeRepository writes the case as far as its build.
func (s *starting) placeRepository(ctx context.Context) error {
	repo, err := s.findRepository(ctx)
	if err != nil {
		return err
	}
	checkout, err := s.findCheckout(repo)
	if err != nil {
		return err
	}
	s.file = caseFile{
		Repo: repo.location, Commit: s.Commit, Crash: s.Crash, Input: s.Input,
		Image: s.image.pin.Source, Checkout: checkout, WorkDir: s.image.workDir(), HasTests: s.image.hasTests(),
		Project: s.definition.name, Language: s.definition.Language,
		Sanitizer: s.job.Sanitizer, Architecture: s.job.Architecture,
	}
	// If the build fails, the user has a whole case to correct.
	if s.job.Target != "" {
		s.file.Reproduce = s.job.reproduce(nil)
	}
	copied := imageCopy{repo: repo}
	if copied.dir, err = s.image.hostPath(checkout); err != nil {
		return err
	}
	if s.definition.isLite {
		copied.workTree = s.definition.context
	}
	if err := s.keepExtras(ctx, copied); err != nil {
		return err
	}
	return s.file.write(s.Out)
}

// keepExtras saves beside the case what the Dockerfile has done to its copy of the repository.
func (s *starting) keepExtras(ctx context.Context, copied imageCopy) error {
	found, err := copied.findExtras(ctx)
	if err != nil {
		return err
	}
	s.file.IsClone = found.isClone
	for _, earlier := range []string{s.outputs.added, s.outputs.edits, s.outputs.seeds} {
		if err := os.RemoveAll(earlier); err != nil {
			return err
		}
	}
	if len(found.diff) > 0 {
		s.say("The Dockerfile edits the repository, so the case applies %s.", s.outputs.edits)
		s.file.Edits = inCaseDir(s.outputs.edits)
		if err := os.WriteFile(s.outputs.edits, found.diff, 0o644); err != nil {
			return err
		}
	}
	if len(found.added) == 0 {
		return nil
	}
	s.say("The Dockerfile adds %s to the repository, so the case unpacks %s.",
		text.Line(strings.Join(found.added, ", "), 100), s.outputs.added)
	return s.keepAdded(copied, found.added)
}

func (s *starting) keepAdded(copied imageCopy, names []string) error {
	// maxCaseFile is the limit on a file in $CASE_DIR.
	const maxCaseFile = 64 << 20
	archive, err := os.Create(s.outputs.added)
	if err != nil {
		return err
	}
	defer archive.Close()
	if err := copied.pack(names, archive); err != nil {
		return err
	}
	info, err := archive.Stat()
	if err != nil {
		return err
	}
	s.file.Added = inCaseDir(s.outputs.added)
	if info.Size() > maxCaseFile {
		if s.file.Mount, err = filepath.Abs(s.outputs.added); err != nil {
			return err
		}
		s.file.Added = scaffold.ShellWords(s.file.Mount)
	}
	return archive.Close()
}

func inCaseDir(file string) string { return `"$CASE_DIR"/` + scaffold.ShellWords(filepath.Base(file)) }

// addTarget builds the project, and completes the case from what the build has put in $OUT.
func (s *starting) addTarget(ctx context.Context) error {
	b, err := s.build(ctx)
	if err != nil {
		return err
	}
	targets, err := b.targets(ctx)
	if err != nil {
		return err
	}
	if err := s.chooseTarget(targets); err != nil {
		return err
	}
	content, err := b.read(ctx, s.job.Target+".options", pieceSize)
	if err != nil {
		return err
	}
	options := parseOptions(content)
	s.file.Reproduce = s.job.reproduce(options)
	s.file.Timeout = options.timeout()
	if err := s.addSeeds(ctx, b); err != nil {
		return err
	}
	return s.file.write(s.Out)
}

func (s *starting) chooseTarget(targets []string) error {
	switch {
	case len(targets) == 0:
		return fault.Setup("build.sh leaves no fuzz target in $OUT with the sanitizer %s; "+
			"correct it, or choose another with --sanitizer and add --force", s.job.Sanitizer)
	case s.job.Target == "":
		s.job.Target = targets[0]
		if len(targets) > 1 {
			s.warn("%s is only the first of the fuzz targets; choose another with --target and --force: %s",
				targets[0], text.Line(strings.Join(targets[1:], ", "), 400))
		}
	case !slices.Contains(targets, s.job.Target):
		return fault.Setup("build.sh makes no fuzz target %q, so name one with --target and add --force; %s",
			s.job.Target, text.Suggest(s.job.Target, targets))
	}
	return nil
}

// addSeeds makes the target's seed corpus the case's corpus. A case works without one.
func (s *starting) addSeeds(ctx context.Context, b built) error {
	name := s.job.Target + "_seed_corpus.zip"
	archive, err := b.read(ctx, name, maxSeedArchive)
	if err != nil || len(archive) == 0 {
		return err
	}
	if len(archive) > maxSeedArchive {
		s.warn("%s is over %d MiB; give the case a smaller `corpus` yourself", name, maxSeedArchive>>20)
		return nil
	}
	written, total, err := unpackSeeds(archive, s.outputs.seeds)
	if err != nil {
		s.warn("%s cannot be unpacked (%v); give the case a `corpus` yourself", name, err)
		return os.RemoveAll(s.outputs.seeds)
	}
	if written < total {
		s.warn("the corpus has %d of the %d seeds in %s", written, total, name)
	}
	if written > 0 {
		s.file.Corpus = s.outputs.seeds
	}
	return nil
}
