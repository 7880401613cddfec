package backlog

import (
	"context"
	"errors"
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
//	nightly/nights/ID/repairs/N.json        Repair
//	nightly/nights/ID/events/NAME.json      Event
//
// None that outlasts its night needs a blob.
const Version = 1

const backlogs = "nightly/backlogs/"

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
		return fault.Setup("the nightly records were stored by a newer code-researcher, in format %d; upgrade to read them", version)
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

func (b Backlog) entryKey(id string) string { return backlogs + b.Key + "/crashes/" + id + ".json" }

// Entries returns every crash that has been seen, by id.
func (b Backlog) Entries(ctx context.Context) (map[string]Entry, error) {
	all, err := store.ReadFolder[Entry](ctx, b.Blobs, backlogs+b.Key+"/crashes/", nil)
	entries := make(map[string]Entry, len(all))
	for _, entry := range all {
		entries[entry.ID], err = entry, errors.Join(err, CheckVersion(entry.Version))
		if err != nil {
			break
		}
	}
	return entries, err
}

// Update changes one entry, or makes it, under a lock.
func (b Backlog) Update(ctx context.Context, id string, change func(*Entry)) (Entry, error) {
	lock, err := state.Lock(ctx, b.State.Join(state.Locks, "backlog-"+b.Key))
	if err != nil {
		return Entry{}, err
	}
	defer lock.Close()
	entry, err := store.ReadOrZero[Entry](ctx, b.Blobs, b.entryKey(id))
	if err := errors.Join(err, CheckVersion(entry.Version)); err != nil {
		return entry, err
	}
	entry.Version, entry.ID = Version, id
	change(&entry)
	return entry, store.Write(ctx, b.Blobs, b.entryKey(id), entry)
}

// Groups returns what is known of the inputs.
func (b Backlog) Groups(ctx context.Context) (*Groups, error) {
	groups, err := store.ReadOrZero[*Groups](ctx, b.Blobs, backlogs+b.Key+"/groups.json")
	if groups == nil {
		groups = &Groups{Version: Version, Members: map[store.Ref]string{}, Harmless: map[store.Ref]string{}}
	}
	return groups, errors.Join(err, CheckVersion(groups.Version))
}

// SaveGroups replaces what is known of the inputs.
func (b Backlog) SaveGroups(ctx context.Context, groups *Groups) error {
	return store.Write(ctx, b.Blobs, backlogs+b.Key+"/groups.json", groups)
}

// Find returns the backlog and the id of the one crash whose id begins with what the user typed.
func Find(ctx context.Context, dir state.Dir, blobs *store.Store, typed string) (found Backlog, id string, err error) {
	folders, err := blobs.List(ctx, backlogs)
	if err != nil {
		return found, "", err
	}
	for _, folder := range folders {
		keys, err := blobs.List(ctx, folder+"crashes/")
		if err != nil {
			return found, "", err
		}
		for _, key := range keys {
			name, whole := strings.CutSuffix(path.Base(key), ".json")
			if !whole || typed == "" || !strings.HasPrefix(name, typed) {
				continue
			} else if id != "" {
				return found, "", fault.Setup("%q matches both %s and %s; give the whole id", typed, id, name)
			}
			found, id = Backlog{dir, blobs, path.Base(folder)}, name
		}
	}
	if id == "" {
		return found, "", fault.Setup("there is no crash %q; a digest or `code-researcher nightly run --dry-run` gives the ids", typed)
	}
	return found, id, nil
}

// Records is the records of one night.
type Records struct {
	Blobs *store.Store
	ID    string
}

// Key names one of the night's documents.
func (b Records) Key(name string) string { return b.folder() + name + ".json" }

func (b Records) folder() string { return "nightly/nights/" + strings.ReplaceAll(b.ID, ":", "") + "/" }

// RepairKey names the record of the work on the crash at a place in the night's queue.
func (b Records) RepairKey(place int) string { return b.Key(fmt.Sprintf("repairs/%06d", place)) }

// Repairs returns the work that the night has taken up, in order.
func (b Records) Repairs(ctx context.Context) ([]Repair, error) {
	return store.ReadFolder[Repair](ctx, b.Blobs, b.folder()+"repairs/", nil)
}

// Event is a line of progress.
type Event struct {
	Line string `json:"line"`
}

// Say records an event. Names put events in order, and make saying one twice harmless.
func (b Records) Say(ctx context.Context, name, format string, args ...any) error {
	return store.Write(ctx, b.Blobs, b.Key("events/"+name), Event{fmt.Sprintf(format, args...)})
}

// Events returns the events that are not in seen, and adds them to it.
func (b Records) Events(ctx context.Context, seen map[string]bool) ([]Event, error) {
	return store.ReadFolder[Event](ctx, b.Blobs, b.folder()+"events/", seen)
}

// Digest returns the digest, or nil if the night has not ended.
func (b Records) Digest(ctx context.Context) (*Digest, error) {
	return store.ReadOrZero[*Digest](ctx, b.Blobs, b.Key("digest"))
}
