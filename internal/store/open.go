package store

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	_ "gocloud.dev/blob/s3blob" // registers s3://

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Variable names the environment variable that replaces the state folder's own store.
const Variable = "CODE_RESEARCHER_STORE"

const reachTimeout = 30 * time.Second

// Shared reports whether the environment names a store, which other machines may then see too.
func Shared() bool { return os.Getenv(Variable) != "" }

// FromEnv opens the store that the environment names, or else the one in defaultDir.
func FromEnv(ctx context.Context, defaultDir string) (*Store, error) {
	location := os.Getenv(Variable)
	switch {
	case location == "":
		return Open(defaultDir)
	case strings.HasPrefix(location, "s3://"):
		return openS3(ctx, location)
	case !filepath.IsAbs(location):
		return nil, fault.Setup("%s names no store; give a folder's absolute path, or s3://BUCKET/PREFIX", Variable)
	}
	s, err := Open(location)
	if err != nil {
		return nil, fault.Setup("%v; correct %s", err, Variable)
	}
	return s, nil
}

// Open opens the store in a folder, creating it if need be.
func Open(dir string) (*Store, error) {
	bucket, err := fileblob.OpenBucket(dir, &fileblob.Options{
		CreateDir: true, DirFileMode: 0o700, NoTempDir: true, Metadata: fileblob.MetadataDontWrite,
	})
	if err != nil {
		return nil, fmt.Errorf("open the store in %s: %w", dir, err)
	}
	return &Store{bucket: bucket, location: dir}, nil
}

// openS3 never repeats the URL in an error, since somebody may have put a secret in it.
func openS3(ctx context.Context, location string) (*Store, error) {
	address, err := url.Parse(location)
	if err != nil || address.Host == "" || hasCredentials(address) {
		return nil, fault.Setup("%s is not of the form s3://BUCKET/PREFIX; "+
			"credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", Variable)
	}
	// By default the SDK prints a warning for each read from a server that sends no checksum.
	// Blobs and packs have checksums of their own.
	if query := address.Query(); !query.Has("response_checksum_validation") {
		query.Set("response_checksum_validation", "when_required")
		address.RawQuery = query.Encode()
	}
	bucket, err := blob.OpenBucket(ctx, address.String())
	if err != nil {
		return nil, fault.Setup("%s has a setting that cannot be used; "+
			"after the ? it takes region, endpoint, use_path_style and profile", Variable)
	}
	if prefix := strings.Trim(address.Path, "/"); prefix != "" {
		bucket = blob.PrefixedBucket(bucket, prefix+"/")
	}
	return &Store{bucket: bucket, location: "s3://" + address.Host + address.Path}, nil
}

// hasCredentials also looks in the path, which is where a password with a slash in it ends up.
func hasCredentials(address *url.URL) bool {
	return address.User != nil || strings.Contains(address.Host+address.Path+address.Query().Get("endpoint"), "@")
}

// String says where the store is, with no credentials.
func (s *Store) String() string { return s.location }

// Check says why a shared store cannot be read, if it cannot.
func (s *Store) Check(ctx context.Context) error {
	listCtx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	_, _, err := s.bucket.ListPage(listCtx, blob.FirstPageToken, 1, &blob.ListOptions{Delimiter: "/"})
	if err != nil && ctx.Err() == nil {
		return fault.Setup("the store %s cannot be read: %s; check %s, that the bucket exists, and the AWS_ variables",
			s, text.Line(err.Error(), 400), Variable)
	}
	return ctx.Err()
}
