package backlog

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Version is the format of these documents in the store, and of digest.json.
//
//	nightly/plans/NAME.json                 what a schedule does
//	nightly/foreground/NAME.json            the last night that a command ran itself
//	nightly/last/NAME.json                  the id of the last night that ended
//	nightly/backlogs/KEY/groups.json        Groups
//	nightly/backlogs/KEY/crashes/ID.json    Entry
//	nightly/nights/ID/NAME.json             the stages of one night, and its Digest
//	nightly/nights/ID/pause.json            Digest, while the night is paused
//	nightly/nights/ID/repairs/N.json        Repair
//	nightly/nights/ID/events/NAME.json      Event
//
// No document that outlasts its night needs a blob.
const Version = 1

const backlogsFolder = "nightly/backlogs/"

// Plans is the folder of the schedules' plans.
const Plans = "nightly/plans/"

// PlanKey names a schedule's plan.
func PlanKey(name string) string { return Plans + name + ".json" }

// ForegroundKey names the record by which a command takes up a night that was interrupted.
func ForegroundKey(name string) string { return "nightly/foreground/" + name + ".json" }

// LastKey names the id of a plan's last night.
func LastKey(name string) string { return "nightly/last/" + name + ".json" }

// CheckVersion refuses a document of a later release.
func CheckVersion(version int) error {
	if version > Version {
		return fault.Setup("the nightly records were stored by a newer code-researcher, in format %d; "+
			"upgrade to read them", version)
	}
	return nil
}

// Backlog is the crashes of one target. Nights and commands on one host may share it.
type Backlog struct {
	State state.Dir
	Blobs *store.Store
	Key   string
}

// Name makes a crash's id from what its source knows it by.
func (b Backlog) Name(source Source, key string) string {
	return Fingerprint([]byte(b.Key + "/" + string(source) + "/" + key))
}

func (b Backlog) entriesFolder() string { return backlogsFolder + b.Key + "/crashes/" }

func (b Backlog) entryKey(id string) string { return b.entriesFolder() + id + ".json" }

func (b Backlog) groupsKey() string { return backlogsFolder + b.Key + "/groups.json" }

// Entries returns every crash that has been seen, by id.
func (b Backlog) Entries(ctx context.Context) (map[string]Entry, error) {
	all, err := store.ReadFolder[Entry](ctx, b.Blobs, b.entriesFolder(), nil)
	if err != nil {
		return nil, err
	}
	entries := make(map[string]Entry, len(all))
	for _, entry := range all {
		if err := CheckVersion(entry.Version); err != nil {
			return nil, err
		}
		entries[entry.ID] = entry
	}
	return entries, nil
}

// Update changes one entry, or makes it, under a lock.
func (b Backlog) Update(ctx context.Context, id string, change func(*Entry)) (Entry, error) {
	lock, err := state.Lock(ctx, b.State.Join(state.Locks, "backlog-"+b.Key))
	if err != nil {
		return Entry{}, err
	}
	defer lock.Close()
	entry, err := store.ReadOrZero[Entry](ctx, b.Blobs, b.entryKey(id))
	// The version comes before err, because a newer format may be why the rest could not be decoded.
	if err := CheckVersion(entry.Version); err != nil {
		return Entry{}, err
	}
	if err != nil {
		return Entry{}, err
	}
	entry.Version = Version
	entry.ID = id
	change(&entry)
	return entry, store.Write(ctx, b.Blobs, b.entryKey(id), entry)
}

// Groups returns what is known of the inputs.
func (b Backlog) Groups(ctx context.Context) (*Groups, error) {
	groups, err := store.ReadOrZero[*Groups](ctx, b.Blobs, b.groupsKey())
	if groups == nil {
		groups = &Groups{Version: Version, Members: map[store.Ref]string{}, Harmless: map[store.Ref]string{}}
	}
	// As in Update, the version comes before err.
	if err := CheckVersion(groups.Version); err != nil {
		return nil, err
	}
	return groups, err
}

// SaveGroups replaces what is known of the inputs.
func (b Backlog) SaveGroups(ctx context.Context, groups *Groups) error {
	return store.Write(ctx, b.Blobs, b.groupsKey(), groups)
}

// Find returns the backlog and the id of the one crash whose id begins with what the user typed.
func Find(ctx context.Context, dir state.Dir, blobs *store.Store, typed string) (found Backlog, id string, err error) {
	folders, err := blobs.List(ctx, backlogsFolder)
	if err != nil {
		return found, "", err
	}
	for _, folder := range folders {
		keys, err := blobs.List(ctx, folder+"crashes/")
		if err != nil {
			return found, "", err
		}
		for _, key := range keys {
			name, isEntry := strings.CutSuffix(path.Base(key), ".json")
			if !isEntry || typed == "" || !strings.HasPrefix(name, typed) {
				continue
			}
			if id != "" {
				return found, "", fault.Setup("%q matches both %s and %s; give the whole id", typed, id, name)
			}
			found = Backlog{State: dir, Blobs: blobs, Key: path.Base(folder)}
			id = name
		}
	}
	if id == "" {
		return found, "", fault.Setup(
			"there is no crash %q; a digest or `code-researcher nightly run --dry-run` gives the ids", typed)
	}
	return found, id, nil
}

// Records reads and writes the documents of one night.
type Records struct {
	Blobs *store.Store
	ID    string
}

// Key names one of the night's documents.
func (r Records) Key(name string) string { return r.folder() + name + ".json" }

// Folder names a folder of the night's documents.
func (r Records) Folder(name string) string { return r.folder() + name + "/" }

func (r Records) folder() string { return "nightly/nights/" + strings.ReplaceAll(r.ID, ":", "") + "/" }

// RepairKey names the record of the work on the crash at a place in the night's queue.
func (r Records) RepairKey(place int) string { return r.Key(fmt.Sprintf("repairs/%06d", place)) }

// Repairs returns the work that the night has taken up, in order.
func (r Records) Repairs(ctx context.Context) ([]Repair, error) {
	return store.ReadFolder[Repair](ctx, r.Blobs, r.folder()+"repairs/", nil)
}

// Event is a line of progress.
type Event struct {
	Line string `json:"line"`
}

// AddEvent records an event. Events are ordered by name, and a second one of the same name replaces the first.
func (r Records) AddEvent(ctx context.Context, name, format string, args ...any) error {
	return store.Write(ctx, r.Blobs, r.Key("events/"+name), Event{fmt.Sprintf(format, args...)})
}

// Events returns the events that are not in seen, and adds them to it.
func (r Records) Events(ctx context.Context, seen map[string]bool) ([]Event, error) {
	return store.ReadFolder[Event](ctx, r.Blobs, r.folder()+"events/", seen)
}

// Digest returns the digest, or nil if the night has not ended.
func (r Records) Digest(ctx context.Context) (*Digest, error) {
	return store.ReadOrZero[*Digest](ctx, r.Blobs, r.Key("digest"))
}

// Paused returns the digest so far, or nil if the night is not paused. It means nothing once the night has ended.
func (r Records) Paused(ctx context.Context) (*Digest, error) {
	return store.ReadOrZero[*Digest](ctx, r.Blobs, r.Key("pause"))
}

// SetPaused records the digest of a night that has paused.
func (r Records) SetPaused(ctx context.Context, soFar Digest) error {
	return store.Write(ctx, r.Blobs, r.Key("pause"), soFar)
}

// ClearPaused undoes SetPaused.
func (r Records) ClearPaused(ctx context.Context) error { return r.Blobs.Delete(ctx, r.Key("pause")) }
