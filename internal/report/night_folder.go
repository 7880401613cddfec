package report

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
)

const (
	// DigestFile is the page in a night's folder.
	DigestFile     = "digest.html"
	digestJSONFile = "digest.json"
	// RebasedFile lies beside the patch of an earlier night that no longer applies.
	RebasedFile = "rebased.patch"
	// LatestLink lies beside the nights' folders, and leads to the newest.
	LatestLink = "latest"
)

// PrepareNights finds out now, and not in the morning, whether nights can write their folders under out.
func PrepareNights(out string) error {
	if err := makeFolder(out); err != nil {
		return err
	}
	latest := filepath.Join(out, LatestLink)
	if info, err := os.Lstat(latest); err == nil && info.Mode()&os.ModeSymlink == 0 {
		return fault.Setup("%s is not from an earlier night, and would be replaced; "+
			"move it, or give another --out", latest)
	}
	probe, err := os.MkdirTemp(out, ".probe-")
	if err != nil {
		return cannotWrite(out, err)
	}
	return os.Remove(probe)
}

// WriteDigest writes a night's page and its JSON into folder, and points the link at the path latestLink to it.
// The link is relative, so it must lie beside the folder.
func WriteDigest(folder, latestLink string, digest backlog.Digest) error {
	encoded, err := encodeJSON(digest)
	if err != nil {
		return err
	}
	page, err := digestPage(digest)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	// Each of these is of use without the others, and nobody is there at night to try again.
	return errors.Join(
		writeFile(folder, DigestFile, page),
		writeFile(folder, digestJSONFile, encoded),
		renameio.Symlink(filepath.Base(folder), latestLink),
	)
}
