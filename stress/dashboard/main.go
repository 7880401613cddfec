// Command dashboard serves real kernel bugs on loopback as syzbot would, and prints the address of each.
// README.md says how to use it.
package main

import (
	"context"
	"embed"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/signal"
	"path"
	"strings"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/syzbot/syzbottest"
)

//go:embed bugs/*/*
var bugFiles embed.FS

// seenOn lists the bugs, each with the architecture of its report.
var seenOn = []struct{ folder, arch string }{
	{"ets-class", arch.AMD64.Name},
	{"idletimer-deadlock", arch.AMD64.Name},
	{"madvise-fault", arch.AMD64.Name},
	{"omfs-mkdir", arch.AMD64.Name},
	{"migrate-pages", arch.ARM64.Name},
}

func main() {
	tree := flag.String("tree", "", "the git repository of a kernel that has the bugs")
	configs := map[string]*string{}
	for _, name := range arch.Names() {
		configs[name] = flag.String(name, "", "the configuration for "+name+"; without it, those bugs are left out")
	}
	flag.Parse()
	if err := serve(*tree, configs); err != nil {
		log.Fatal(err)
	}
}

func serve(tree string, configs map[string]*string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	repo, err := git.Open(ctx, tree)
	if err != nil {
		return err
	}
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	server := syzbottest.New(fatal{})
	defer server.Close()
	kernel := syzbottest.Crash{Git: server.Git("linux", tree), Commit: head}
	var bugs []syzbottest.Bug
	for _, seen := range seenOn {
		if *configs[seen.arch] == "" {
			continue
		}
		bug, err := readBug(seen.folder, *configs[seen.arch], kernel)
		if err != nil {
			return err
		}
		bugs = append(bugs, bug)
		server.Set(bugs...)
		fmt.Println(seen.folder, server.Address(bug))
	}
	<-ctx.Done()
	return nil
}

// readBug returns a bug with one crash, which is on the given kernel.
func readBug(folder, configPath string, seen syzbottest.Crash) (syzbottest.Bug, error) {
	config, err := os.ReadFile(configPath)
	if err != nil {
		return syzbottest.Bug{}, err
	}
	seen.Config = string(config)
	texts := map[string]*string{"report.txt": &seen.Report, "repro.c": &seen.C, "program.syz": &seen.Syz}
	for name, text := range texts {
		content, err := fs.ReadFile(bugFiles, path.Join("bugs", folder, name))
		if err != nil {
			return syzbottest.Bug{}, err
		}
		*text = string(content)
	}
	report, err := crash.Parse(strings.NewReader(seen.Report))
	if err != nil {
		return syzbottest.Bug{}, err
	}
	return syzbottest.Bug{Title: report.Title, Crashes: []syzbottest.Crash{seen}}, nil
}

// fatal stands in for the test that the server reports its failures to.
type fatal struct{}

func (fatal) Errorf(format string, args ...any) { log.Printf(format, args...) }
func (fatal) FailNow()                          { os.Exit(1) }
