package activities

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/tools"
)

func TestAConstructorInsideItsClassIsShownOnce(t *testing.T) {
	class := tools.Definition{File: "clip.h", Start: 1, End: 3, Listing: "class Clip\n1| class Clip {\n2| Clip() {}\n3| };"}
	inside := tools.Definition{File: "clip.h", Start: 2, End: 2, Listing: "function Clip\n2| Clip() {}"}
	outside := tools.Definition{File: "clip.h", Start: 9, End: 9, Listing: "function Clip\n9| Clip::Clip(int) {}"}
	findings, _ := digest(protocol.Action{Name: "search_definition"}, tools.Answer{Definitions: []tools.Definition{class, inside, outside}}, false)
	require.Len(t, findings, 2)
	require.Equal(t, outside.Listing, findings[1].Result)
}
