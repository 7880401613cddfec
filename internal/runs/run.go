package runs

import (
	"fmt"
	"time"

	"github.com/code-researcher/code-researcher/internal/store"
)

// Version is the format of the stored records and of result.json.
const Version = 1

// Run is written when a run starts.
type Run struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Project string    `json:"project"`
	Commit  string    `json:"commit"`
	Started time.Time `json:"started"`
	// Job holds the pinned case and the settings. A resume that changes either puts another job here.
	Job store.Ref `json:"job"`
	// Out is the folder that gets the results.
	Out string `json:"out"`
	// Branch, if set, is created in the user's repository with the accepted patch.
	Branch string `json:"branch,omitempty"`
	// Detached means that the run was handed to `serve`.
	Detached bool `json:"detached,omitempty"`
	// Parent names the night or the evaluation that started the run.
	Parent string `json:"parent,omitempty"`
	// Cluster is the address of an outside Temporal cluster, and empty for the embedded server.
	Cluster string `json:"cluster,omitempty"`
	// Reopened counts the times that the run has stopped at its budget, and gone on with a larger one.
	Reopened int `json:"reopened,omitempty"`
}

// WorkflowID names a run's latest workflow. A run gets a new one each time that it is reopened.
func WorkflowID(id string, reopened int) string {
	if reopened == 0 {
		return id
	}
	return fmt.Sprintf("%s-pass-%d", id, reopened+1)
}
