// Package predictions reads the patches that other agents propose for a benchmark's bugs.
//
// SWE-agent writes one object for each bug into a .pred file, and merges them into preds.json, an object keyed
// by instance. Agentless writes such objects one a line. Other tools write them as a list. All are read.
package predictions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/patch"
)

// maxFile allows for Agentless, which keeps whole source files beside each patch.
const maxFile = 1 << 30

var errNoInstance = errors.New("it has no instance_id")

// Prediction is one try at one bug. Patch is empty if the try gave none.
type Prediction struct {
	Bug, Agent, Patch string
}

type entry struct {
	Instance string `json:"instance_id"`
	Agent    string `json:"model_name_or_path"`
	// Patch is null, a diff, or a list of diffs.
	Patch json.RawMessage `json:"model_patch"`
}

// Read returns a file's predictions, in its order.
func Read(path string) (all []Prediction, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Setup("%v; correct --predictions", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFile {
		return nil, fault.Setup("%s is over %d MiB; split it, and repeat --predictions", path, maxFile>>20)
	}
	decoder := json.NewDecoder(transform.NewReader(io.LimitReader(file, maxFile), unicode.BOMOverride(transform.Nop)))
	for n := 1; ; n++ {
		found, err := next(decoder)
		switch {
		case errors.Is(err, io.EOF) && len(all) > 0:
			return all, nil
		case errors.Is(err, io.EOF):
			return nil, fault.Setup("%s holds no prediction; "+
				"give SWE-agent's preds.json or Agentless's all_preds.jsonl", path)
		case err != nil:
			return nil, fault.Setup("%s, entry %d: %v; "+
				"give JSON objects that have instance_id and model_patch", path, n, err)
		}
		all = append(all, found...)
	}
}

// next decodes one JSON value, which may hold many predictions.
func next(decoder *json.Decoder) (found []Prediction, err error) {
	var value json.RawMessage
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	entries, err := entriesOf(value)
	// err waits until the entries are read, since a fault that they show is told in plainer words.
	for _, e := range entries {
		patches, err := e.patches()
		if err != nil {
			return nil, err
		}
		for _, diff := range patches {
			found = append(found, Prediction{Bug: e.Instance, Agent: e.Agent, Patch: tidy(diff)})
		}
	}
	return found, err
}

func entriesOf(value json.RawMessage) (entries []entry, err error) {
	if bytes.HasPrefix(value, []byte("[")) {
		err = json.Unmarshal(value, &entries)
		return entries, err
	}
	var single entry
	if err := json.Unmarshal(value, &single); err != nil {
		return []entry{single}, err
	}
	if single.Instance != "" || single.Patch != nil {
		return []entry{single}, nil
	}
	var keyed map[string]entry
	if err := json.Unmarshal(value, &keyed); err != nil {
		return nil, errNoInstance
	}
	for _, instance := range slices.Sorted(maps.Keys(keyed)) {
		e := keyed[instance]
		e.Instance = cmp.Or(e.Instance, instance)
		entries = append(entries, e)
	}
	return entries, nil
}

func (e entry) patches() ([]string, error) {
	if e.Instance == "" {
		return nil, errNoInstance
	}
	var one string
	if err := json.Unmarshal(e.Patch, &one); err == nil {
		return []string{one}, nil
	}
	var several []string
	if err := json.Unmarshal(e.Patch, &several); err == nil {
		return several, nil
	}
	return nil, fmt.Errorf("%s has no model_patch that is text", e.Instance)
}

// tidy reads a patch as `validate` would. One that it would refuse stays as it is, for the validator to reject.
func tidy(diff string) string {
	if strings.TrimSpace(diff) == "" {
		return ""
	}
	if cleaned, err := patch.Clean("", []byte(strings.TrimLeft(diff, "\r\n"))); err == nil {
		return string(cleaned)
	}
	return diff
}
