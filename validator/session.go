package validator

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/code-researcher/code-researcher/internal/buildtree"
)

// session is one call of a Validator's method, with the tree that it has open.
type session struct {
	*Validator
	progress *progress
	// tree is nil until openTree.
	tree *buildtree.Tree
	// releaseImage is nil unless the session has opened an image.
	releaseImage func()
}

// newSession returns a session, which the caller closes.
func (v *Validator) newSession() *session {
	return &session{Validator: v, progress: startProgress(v.onProgress)}
}

func (s *session) close() {
	s.progress.stop()
	if s.tree != nil {
		s.waited.Add(int64(s.tree.Waited()))
		s.tree.Close()
	}
	if s.releaseImage != nil {
		s.releaseImage()
	}
}

// treeName stands for all that the unpatched build depends on.
func (v *Validator) treeName(ctx context.Context) (string, error) {
	recipe, err := v.target.key(ctx)
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("%.12s-%s", v.pinned.Commit, recipe)
	if v.settings.NoSandbox {
		name += "-unconfined" // its objects and makefiles hold the host's paths
	}
	return name, nil
}

// openTree opens the case's tree, and makes the unpatched build unless this machine has it already.
func (s *session) openTree(ctx context.Context) error {
	name, err := s.treeName(ctx)
	if err != nil {
		return err
	}
	image, err := s.openImage(ctx)
	if err != nil {
		return err
	}
	s.progress.set("waiting for its turn to build the unpatched commit")
	s.tree, err = s.trees.Open(ctx, buildtree.Recipe{
		Name:        name,
		Unconfined:  s.settings.NoSandbox,
		Image:       image,
		KeepSources: s.pinned.Kernel == nil,
		Prepare: func(files *buildtree.Copy) error {
			s.progress.set("laying out and preparing the sources")
			return s.prepare(ctx, files)
		},
		Build: func(files *buildtree.Copy) error {
			s.progress.set("building the unpatched commit")
			begin := time.Now()
			if err := s.buildUnpatched(ctx, files); err != nil {
				return err
			}
			return os.WriteFile(buildTimePath(files.Dirs), []byte(time.Since(begin).String()), 0o600)
		},
	})
	return err
}

func buildTimePath(dirs buildtree.Dirs) string { return filepath.Join(string(dirs), "build-time") }

// buildTime returns how long the unpatched build took, or zero for a tree that does not say.
func (s *session) buildTime() time.Duration {
	written, _ := os.ReadFile(buildTimePath(s.tree.View().Dirs))
	took, _ := time.ParseDuration(string(written))
	return took
}

// reserve waits until the machine has room to run a build's reproducer and tests.
func (s *session) reserve(ctx context.Context, need buildtree.Need) (release func(), err error) {
	s.progress.set("waiting for a free processor")
	return s.tree.Reserve(ctx, need)
}

// onUnpatched calls use with files of the unpatched build, once the machine has room for their runs.
func (s *session) onUnpatched(ctx context.Context, use func(*buildtree.Copy) error) error {
	release, err := s.reserve(ctx, s.target.need(nil))
	if err != nil {
		return err
	}
	defer release()
	return s.onBuild(ctx, s.tree.Unpatched(), use)
}

// onBuild calls use with files of a build that nothing has run in.
func (s *session) onBuild(ctx context.Context, build *buildtree.Build, use func(*buildtree.Copy) error) error {
	files, err := s.target.open(ctx, build)
	if err != nil {
		return err
	}
	defer files.Close()
	return use(files)
}
