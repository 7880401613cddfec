package state

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
)

// Folder is one of the folders inside the state folder. No other package spells their names.
type Folder string

// These hold what cannot be made again.
const (
	Store    Folder = "store"    // blobs, and the records of runs, nights and evaluations
	Temporal Folder = "temporal" // the embedded server's database
	Webhooks Folder = "webhooks" // the addresses that nights post to, which may hold secrets
)

// These are safe to delete while nothing runs.
const (
	Results       Folder = "results"   // the results of runs that had no --out
	Trees         Folder = "trees"     // build trees
	Images        Folder = "images"    // unpacked container images
	Cases         Folder = "cases"     // the files of cases, laid out for commands to read
	Guests        Folder = "guests"    // the programs that run inside virtual machines
	CompilerCache Folder = "ccache"    // the objects that kernel builds share
	Indexes       Folder = "indexes"   // search indexes
	Mirrors       Folder = "mirrors"   // copies of repositories that are elsewhere
	Downloads     Folder = "downloads" // the files that a suite's records link to
	Demo          Folder = "demo"      // the bundled case
	Locks         Folder = "locks"
	PatchLocks    Folder = "locks/patches" // a folder for each run, with a lock for each patch being judged
)

// Join returns the path of a folder, or of something inside it.
func (d Dir) Join(folder Folder, names ...string) string {
	return filepath.Join(string(d), string(folder), filepath.Join(names...))
}

// Log is the file that every command logs to.
func (d Dir) Log() string { return filepath.Join(string(d), "code-researcher.log") }

// IndexName names the folder of a repository's indexes, given its common git folder.
func IndexName(commonDir string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(commonDir)))
}
