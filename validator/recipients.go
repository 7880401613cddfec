package validator

import (
	"context"
	"errors"
	"io/fs"

	"github.com/code-researcher/code-researcher/internal/mail"
)

// Recipients asks the tree's own script whom a patch should go to. A tree without one, or with no build, gives none.
func (v *Validator) Recipients(ctx context.Context, diff []byte) ([]string, error) {
	_, err := v.repo.ReadFile(ctx, v.pinned.Commit, "scripts/get_maintainer.pl")
	if errors.Is(err, fs.ErrNotExist) || !v.pinned.Builds() {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	s := v.newSession()
	defer s.close()
	if err := s.openTree(ctx); err != nil {
		return nil, err
	}
	return mail.Recipients(ctx, v.sourceBox(s.tree.View()), diff)
}
