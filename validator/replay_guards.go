package validator

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/text"
)

// The guards here keep a counterexample's script from faking a failure. They catch mistakes and plain cheating.

// stock lists the files that a copy had before a script ran in it, by the paths at which the script finds them.
type stock map[string]stockedFile

// stockedFile has the time of a file's last change, which unlike the time of modification cannot be set back.
type stockedFile struct {
	host    string
	changed unix.Timespec
}

// takeStock leaves out an image's system files, as it does the host's, and what the checkout covers of the image.
func takeStock(files *buildtree.Copy, checkout string) stock {
	s := stock{}
	for guest, folder := range map[string]string{checkout: files.Src(), guestOut: files.Out(), "/": files.Root()} {
		// What cannot be read is left out, and so is not taken for the project's.
		_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
			found := path.Join(guest, name)
			if guest == "/" && found == checkout && entry.IsDir() {
				return fs.SkipDir
			}
			if err == nil && !entry.IsDir() && (guest != "/" || !isImagesOwn(files, found)) {
				host := filepath.Join(folder, name)
				s[found] = stockedFile{host, changeTime(host)}
			}
			return nil
		})
	}
	return s
}

func isImagesOwn(files *buildtree.Copy, guest string) bool {
	return sandbox.IsSystem(guest) && files.Inherited("root"+guest)
}

func changeTime(file string) unix.Timespec {
	var info unix.Stat_t
	_ = unix.Lstat(file, &info) // a file that is gone has the zero time
	return info.Ctim
}

func (f stockedFile) isIntact() bool { return changeTime(f.host) == f.changed }

// firstChanged returns the first of some source files that has been written to, replaced or removed, or nothing.
func (s stock) firstChanged(checkout string, names []string) string {
	for _, name := range names {
		if file, existed := s[path.Join(checkout, name)]; existed && !file.isIntact() {
			return text.Line(name, 200)
		}
	}
	return ""
}

// has reports whether a frame's file is one that the build had, and still has. A relative name may be of any folder.
func (s stock) has(name string) bool {
	name = path.Clean(name)
	if path.IsAbs(name) {
		file, existed := s[name]
		return existed && file.isIntact()
	}
	suffix := "/" + strings.ReplaceAll(name, "../", "")
	for guest, file := range s {
		if strings.HasSuffix(guest, suffix) && file.isIntact() {
			return true
		}
	}
	return false
}

// seal is a random word that sanitizers are told to print in each frame. A report that a script wrote out, or
// kept from another run, lacks it.
type seal string

func newSeal() seal { return seal("~" + rand.Text()[:8]) }

// env also sets LSAN_OPTIONS, which AddressSanitizer reads too, because scripts often replace ASAN_OPTIONS.
func (s seal) env(p program) []string {
	format := `:stack_trace_format="    #%n %p` + string(s) + ` %F %L"`
	leakOptions := p.overImage("LSAN_OPTIONS", "handle_abort=1"+format+":"+p.pinned.Env["LSAN_OPTIONS"])
	return append(p.sanitizerEnv(format), leakOptions)
}

func (s seal) removeFrom(output []byte) []byte { return bytes.ReplaceAll(output, []byte(s), nil) }

// framesIn returns the lines of output that have the seal.
func (s seal) framesIn(output []byte) string {
	var sealed strings.Builder
	for line := range bytes.Lines(output) {
		if bytes.Contains(line, []byte(s)) {
			sealed.Write(line)
		}
	}
	return sealed.String()
}

// doubtCrash says why a run's crash does not count, if it does not. sealed holds the frames that sanitizers printed.
func (r scriptRun) doubtCrash(files stock, sealed string) string {
	frames := r.report.Frames()
	at := slices.IndexFunc(frames, func(f crash.Frame) bool { return !f.Runtime && f.Function+f.File != "" })
	if at < 0 || frames[at].File == "" {
		return fmt.Sprintf("no stack with source lines shows that the script's failure (%s) is in the project's code, "+
			"and a script may not kill itself or a child; a driver needs -g and a sanitizer", r.report.Title)
	}
	top := frames[at]
	if !files.has(top.File) {
		return fmt.Sprintf("the script aborts or faults in its own code (%s), and not in the project's; "+
			"a wrong answer needs a rule and a plain exit status", text.Line(top.File, 200))
	}
	if !strings.Contains(sealed, fmt.Sprintf("%s:%d", path.Base(top.File), top.Line)) && !r.failedPlainAssertion() {
		return "no sanitizer printed the report's stack in this run, and a script may not print a made-up report"
	}
	return ""
}

// failedPlainAssertion reports whether a program with no sanitizer aborted with a message that the script lacks.
func (r scriptRun) failedPlainAssertion() bool {
	aborted := r.Signal == syscall.SIGABRT || signalMessage.Match(r.Output)
	quoted := strings.Contains(r.job.text, "ssertion") && strings.Contains(r.job.text, r.report.Detail)
	return r.report.Kind == "assertion" && aborted && !quoted
}

const sentSignal = "the script sends a fatal signal, and may not kill itself or a child"

// sendsCrashSignal matches the usual ways to send a signal that looks like a crash, by its name or its number.
var sendsCrashSignal = regexp.MustCompile(
	`\b(\w*kill\w*|raise|sigqueue|send_signal)\b[^\n|;&]*\b(SIG)?(SEGV|ABRT|BUS|FPE|ILL)\b|` +
		`\b(p?kill(all)? +-([sn] *)?|timeout +(-s *|--signal[= ]))((SIG)?(SEGV|ABRT|BUS|FPE|ILL)|[4678]|11)\b`)

// withOtherProcessIDs starts a script after some other processes, so that its own get other ids than before.
const withOtherProcessIDs = "for i in 1 2 3 4 5 6 7 8 9 10 11 12 13; do (:); done; " + startScript + "; exit"

var (
	faultAddress = regexp.MustCompile(`on unknown address 0x([0-9a-f]+)`)
	abortCall    = regexp.MustCompile(`abort|assert`)
)

// signalWasSent compares two reports of a script, the second from a run withOtherProcessIDs. A signal that a process
// has sent holds the sender's ids where a fault holds its address, so its "address" is a process id that moves.
func signalWasSent(first, second *crash.Report) bool {
	if slices.ContainsFunc(first.Frames(), func(f crash.Frame) bool { return abortCall.MatchString(f.Function) }) {
		return false // the program sent it to itself
	}
	firstID := senderOf(first)
	secondID := senderOf(second)
	return firstID != 0 && secondID != 0 && firstID != secondID
}

// senderOf reads a report's address as a user id and a process id, and returns the latter. It is 0 if they misfit.
// The user is we, or root in an image.
func senderOf(report *crash.Report) uint64 {
	const maxProcessID = 1 << 22
	match := faultAddress.FindStringSubmatch(report.Text)
	if match == nil {
		return 0
	}
	address, _ := strconv.ParseUint(match[1], 16, 64) // one that is too long fits no ids
	if id := min(address, address^uint64(os.Getuid())<<32); id < maxProcessID {
		return id
	}
	return 0
}
