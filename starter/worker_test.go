package starter

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/starter/internal/gc"
)

var portsGiven atomic.Int32

// freeAddress keeps below the ports that the system hands out, one of which could be taken before a server binds it.
func freeAddress(t *testing.T) string {
	for range 1000 {
		address := fmt.Sprint("127.0.0.1:", 20_000+(os.Getpid()*100+int(portsGiven.Add(1)))%10_000)
		if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address); err == nil {
			require.NoError(t, listener.Close())
			return address
		}
	}
	t.Fatal("there is no free port")
	return ""
}

func TestWorkersInTwoRolesTakeARunWhileGCLeavesItAlone(t *testing.T) {
	b := newBench(t)
	keyless, swept := b.env, make(chan struct{})
	b.script(func(ctx context.Context, r request) string {
		if r.phase == runs.Synthesis {
			select {
			case <-swept:
			case <-ctx.Done():
			}
		}
		return goodModel(ctx, r)
	})
	metrics := freeAddress(t)
	b.start("worker", "--role", "research", "--metrics", metrics)
	b.waitFor(func() bool { return strings.Contains(b.get("http://"+metrics+"/metrics"), "temporal_num_pollers") })

	b.env = keyless
	handed := b.fix("--detach").ends(statusOK)
	require.Contains(t, handed.stderr.String(), "no worker builds")
	b.start("worker", "--role", "build", "--max-builds", "1")
	b.waitForRequests(runs.Synthesis, 1)
	gc := func() gc.Report {
		return decoded[gc.Report](b.run("gc", "--max-size", "0", "--json"))
	}
	during := gc()
	require.Empty(t, during.Removed)
	require.ElementsMatch(t, []string{"tree", "case", "index"}, kinds(during.Kept))
	for _, item := range during.Kept {
		require.Contains(t, item.Reason, decoded[listed](handed).Run)
	}

	close(swept)
	b.run("resume", decoded[listed](handed).Run)
	after := gc()
	require.Subset(t, kinds(after.Removed), []string{"tree", "case"})
	require.Equal(t, []string{"index"}, kinds(after.Kept), "the research worker still has it open")
	require.NoError(t, os.RemoveAll(b.path("out")))
	b.run("show", decoded[listed](handed).Run, "--out", "out")
	require.Contains(t, b.read("out/fix.patch"), goodCondition)

	b.waitFor(func() bool {
		return strings.Contains(b.get("http://"+metrics+"/metrics"), `activity_type="Synthesise"`)
	})
	scraped := b.get("http://" + metrics + "/metrics")
	require.Contains(t, scraped, "temporal_activity_schedule_to_start_latency_seconds")
	require.NotContains(t, scraped, `activity_type="Build"`)
}

func kinds(items []gc.Item) (names []string) {
	for _, item := range items {
		names = append(names, item.Kind)
	}
	return names
}

func TestMistakesInStartingAWorker(t *testing.T) {
	b := newBench(t)
	for complaint, args := range map[string][]string{
		"there is no role": {"worker", "--role", "vm"},
		"at least 1":       {"worker", "--max-builds", "0"},
		"OPENAI_API_KEY":   {"worker"},
		"is not a size":    {"gc", "--max-size", "lots"},
	} {
		b.start(args...).requireRefusal(complaint)
	}
	b.setenv("CODE_RESEARCHER_STORE=bucket")
	b.start("runs").requireRefusal("s3://BUCKET")
}
