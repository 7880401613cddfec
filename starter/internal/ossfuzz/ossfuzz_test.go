package ossfuzz

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/image/imagetest"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

// The tiny project's sources are lines of the shell, so that its image needs no compiler.
const (
	tinyCrash   = "kill -SEGV $$"
	tinyCompile = "#!/bin/sh -e\nsysctl -w a=b\n. $SRC/build.sh\n"
	tinyBuild   = `mkdir objects
cat fuzz/start.c limit.h parse.c >$OUT/parse_fuzzer
echo $SANITIZER $FUZZING_LANGUAGE $PROJECT_NAME $PWD >$OUT/how
chmod +x $OUT/parse_fuzzer
cat $OUT/parse_fuzzer >$OUT/a_fuzzer
chmod +x $OUT/a_fuzzer
`
	tinyNotice = "Project: tiny\nFuzz Target: parse_fuzzer\nJob Type: honggfuzz_ubsan_tiny\n\n" +
		"Crash Type: Null-dereference READ\nCrash State:\n  NULL\n"
)

var tinySources = files{
	"limit.h": "limit=1\n",
	"parse.c": "for input; do :; done\nif [ $limit = 2 ] && grep -q bad \"$input\"; then\n\t" + tinyCrash + "\nfi\n",
	"README":  "Tiny.\n",
}

func zipOf(t testing.TB, members files) string {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for name, content := range members {
		member, err := writer.CreateHeader(&zip.FileHeader{Name: name})
		require.NoError(t, err)
		_, err = io.WriteString(member, content)
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return archive.String()
}

func layerOf(t testing.TB, dir, at string) imagetest.Layer {
	var layer imagetest.Layer
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			layer = append(layer, imagetest.Folder(filepath.Join(at, name)))
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		file := imagetest.File(filepath.Join(at, name), string(content))
		file.Mode = 0o644
		layer = append(layer, file)
		return err
	}))
	return layer
}

// tiny has a repository, a definition, and an image whose clone is at a later commit than the user's.
type tiny struct {
	*user
	repo    *gittest.Repo
	image   v1.Image
	request Request
}

func newTiny(t *testing.T, more ...imagetest.Entry) tiny {
	u := newUser(t)
	p := tiny{user: u, repo: u.newRepo("mine")}
	p.repo.Commit("Begin", tinySources)
	p.repo.Git("clone", "--quiet", "--template=", ".", u.path("clone"))
	u.newRepo("clone").Commit("Go on", files{"later.c": "the known fix\n"})
	u.write("clone/limit.h", "limit=2\n")
	u.write("clone/fuzz/start.c", "#!/bin/sh\n# LLVMFuzzerTestOneInput\necho \"$@\" $UBSAN_OPTIONS\n")
	require.NoError(t, os.Chmod(u.path("clone/limit.h"), 0o644))

	programs := imagetest.Programs(t, "bash", "cat", "chmod", "git", "grep", "gzip", "mkdir", "tail", "tar")
	env := []string{"PATH=/bin", "SRC=/src", "OUT=/out"}
	layer := slices.Concat(layerOf(t, u.path("clone"), "src/code"), imagetest.Layer{
		imagetest.File("bin/compile", tinyCompile),
		imagetest.File("src/build.sh", tinyBuild),
		imagetest.File("src/other/parse.h", ""),
		imagetest.Folder("out"),
	}, more)
	var err error
	p.image, err = mutate.Config(imagetest.New(t, env, programs, layer), v1.Config{Env: env, WorkingDir: "/src/code"})
	require.NoError(t, err)
	u.write("tiny/project.yaml", "language: c\n")
	p.request = Request{
		Dir: u.path("tiny"), Repo: p.repo.Dir, Image: imagetest.Save(t, u.path("image.tar"), p.image),
		Crash: u.write("notice", tinyNotice), Input: []string{u.write("test case", "bad")},
	}
	return p
}

func TestANoticeAndItsTestCaseAreEnough(t *testing.T) {
	t.Parallel()
	// The archive of seeds is read in several pieces.
	noise := make([]byte, pieceSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	p := newTiny(t,
		imagetest.File("src/run_tests.sh", "[[ -d objects ]]\n"),
		imagetest.File("out/parse_fuzzer.options",
			"[libfuzzer]\r\nDict = it's.dict\r\ntimeout: 90\r\n# a = b\r\n[ubsan]\r\nverbosity=$(false)\r\n"),
		imagetest.File("out/it's.dict", ""),
		imagetest.File("out/all.zip", zipOf(t, files{"../../outside": "good", "in/": "", "large": string(noise)})),
		imagetest.Symlink("out/parse_fuzzer_seed_corpus.zip", "/out/all.zip"))
	p.request.Image = imagetest.Serve(t, nil).Push("tiny:1", p.image)
	result, err := p.init(p.request)
	require.NoError(t, err)
	require.Equal(t, Result{Target: "parse_fuzzer", Sanitizer: "undefined", Checkout: "/src/code"}, result)
	require.Contains(t, p.warnings[0], "honggfuzz found the crash")
	require.Contains(t, p.warnings, "the corpus has 1 of the 2 seeds in parse_fuzzer_seed_corpus.zip")
	require.Equal(t, 2*time.Minute, p.loadCase().Timeout)

	fix := p.edit(p.repo, "parse.c", tinyCrash, "exit 0")
	judged := p.expect(fix, config.Defaults().Checking, runs.Accepted)
	require.Equal(t, runs.Passed, judged.Check("tests").Status)
	require.Contains(t, judged.Check("corpus").Evidence, "1 ")
	p.expect(p.edit(p.repo, "parse.c", "for input", ":; for input"), config.Defaults().Checking, runs.StillCrashes)

	require.Equal(t, "undefined c tiny /src/code\nREADME fuzz limit.h objects parse.c\nCheckout",
		p.look("cat /out/how; echo *; git log --format=%s", nil))
	require.Regexp(t, `^-rss_limit_mb=2560 -timeout=25 -timeout=90 -dict=it's.dict /case/\S+ case `+
		`silence_unsigned_overflow=1:halt_on_error=1\S*:verbosity=\$\(false\)$`, p.look(p.loadCase().Reproduce, fix))
	trees, err := filepath.Glob(p.state.Dir.Join(state.Trees, "*", "stamp.json"))
	require.NoError(t, err)
	require.Len(t, trees, 1, "init's build must serve the later commands")
	require.Empty(t, p.repo.Git("status", "--porcelain"))
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	p := newTiny(t)
	stranger := p.newRepo("stranger")
	stranger.Commit("Begin", files{"README": "", "stranger.c": ""})
	definition := func(name, content string) string { return filepath.Dir(p.write(name+"/project.yaml", content)) }
	plain := imagetest.Save(t, p.path("plain.tar"), imagetest.New(t, nil, imagetest.Programs(t)))
	otherArch := map[string]string{"amd64": "aarch64", "arm64": "i386"}[runtime.GOARCH]
	foreign := p.write("foreign", strings.Replace(tinyNotice, "ubsan_", "ubsan_"+otherArch+"_", 1))
	for complaint, change := range map[string]func(*Request){
		"has no project.yaml":           func(r *Request) { r.Dir = p.repo.Dir },
		"is written in rust":            func(r *Request) { r.Dir = definition("rusty", "language: rust") },
		"correct that line":             func(r *Request) { r.Dir = definition("torn", "sanitizers: [address") },
		"leave out libfuzzer":           func(r *Request) { r.Dir = definition("js", "fuzzing_engines: [none]") },
		"holds no crash":                func(r *Request) { r.Crash = r.Input[0] },
		"check the path of --input":     func(r *Request) { r.Input = []string{"absent"} },
		"takes one sanitizer":           func(r *Request) { r.Sanitizer = "address,undefined" },
		"give --image or --builder":     func(r *Request) { r.Builder = "podman" },
		"lacks `compile`":               func(r *Request) { r.Image = plain },
		"holds the files of":            func(r *Request) { r.Repo = stranger.Dir },
		"has no main_repo":              func(r *Request) { r.Repo = "" },
		"would never be built":          func(r *Request) { r.Checkout = "other" },
		`did you mean "parse_fuzzer"?`:  func(r *Request) { r.Target = "parse_fuzer" },
		"is not in the repository":      func(r *Request) { r.Commit = "absent" },
		"which this machine cannot run": func(r *Request) { r.Crash = foreign },
	} {
		request := p.request
		request.Force = true
		change(&request)
		_, err := p.init(request)
		require.ErrorContains(t, err, complaint)
	}
	_, err := p.init(p.request)
	require.ErrorContains(t, err, "--force")
}

func TestWithoutANoticeTheTestCasesNameOrTheFirstTargetIsTaken(t *testing.T) {
	t.Parallel()
	p := newTiny(t)
	p.request.Crash = ""
	p.request.Force = true
	result, err := p.init(p.request)
	require.NoError(t, err)
	require.Equal(t, Result{Target: "a_fuzzer", Sanitizer: "address", Checkout: "/src/code"}, result)
	require.Contains(t, strings.Join(p.warnings, "\n"), "--target and --force: parse_fuzzer")

	p.request.Input = []string{p.write("clusterfuzz-testcase-minimized-parse_fuzzer-5012345678901234 (1)", "bad")}
	result, err = p.init(p.request)
	require.NoError(t, err)
	require.Equal(t, "parse_fuzzer", result.Target)
}

// No engine runs in the tests, so a script answers for it. `make test-oss-fuzz` has the real buildah.
func TestDockerAndPodmanAreAskedToBuildAndSave(t *testing.T) {
	p := newTiny(t)
	t.Setenv("PATH", p.path("bin")+":"+os.Getenv("PATH"))
	t.Chdir(p.repo.Dir)
	dockerfile := p.write("tiny/Dockerfile", "")
	const tag = "localhost/code-researcher/oss-fuzz-tiny"
	for name, options := range map[string]string{"docker": "", "podman": " --layers --format docker"} {
		log := p.path(name + ".log")
		p.write("bin/"+name, "#!/bin/sh\necho \"$@\" >>'"+log+"'\n[ $1 = build ] || cp '"+p.request.Image+"' $3\n")
		_, err := p.init(Request{Dir: p.request.Dir, Builder: name, Force: true, Input: p.request.Input})
		require.NoError(t, err)
		require.Equal(t, "build --tag "+tag+" --file "+dockerfile+options+" "+p.request.Dir+"\n"+
			"save --output draft.tar "+tag+"\n", p.read(log))
		require.Equal(t, p.path("the bug/case-image.tar"), p.loadCase().Image)
		require.Equal(t, p.repo.Dir, p.loadCase().Repo, "the working folder is the project's repository")
	}
	p.write("bin/docker", "#!/bin/sh\necho Cannot connect to the daemon >&2; exit 1\n")
	_, err := p.init(Request{Dir: p.request.Dir, Builder: "docker", Force: true})
	require.ErrorContains(t, err, "--image\nCannot connect to the daemon")
}

func TestAProjectFileIsReadAsPeopleSaveIt(t *testing.T) {
	const clean = "language: 'c'\nmain_repo: https://git.example/a\n" +
		"sanitizers:\n  - memory:\n      experimental: True\n  - undefined\nauto_ccs:\n"
	for _, content := range []string{
		clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"), "---\n" + clean + "language: c\n",
	} {
		checkout := t.TempDir()
		dir := filepath.Join(checkout, "projects", "a")
		require.NoError(t, os.MkdirAll(dir, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "project.yaml"), []byte(content), 0o600))
		got, err := readDefinition(checkout, "a")
		require.NoError(t, err)
		require.Equal(t, definition{
			dir: dir, context: dir, name: "a",
			Language: "c", MainRepo: "https://git.example/a", Sanitizers: []listEntry{"memory", "undefined"},
		}, got)
	}
}

func TestATargetThatPutsUpWithLeaksStillShowsAReportedOne(t *testing.T) {
	tolerant := parseOptions([]byte("[libfuzzer]\ndetect_leaks=0\n"))
	var j job
	j.Sanitizer = "address"
	require.Contains(t, j.exportOptions(tolerant), "detect_leaks=0")
	j.isLeak = true
	require.NotContains(t, j.exportOptions(tolerant), "detect_leaks")
}
