package conclusion

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/syzbot"
)

// followKernelGuide words a mail as Linux's coding-assistants.rst and generated-content.rst ask. They want an account
// of the tools in place of a trailer, a plain statement of what was not tested, and a Fixes line.
func followKernelGuide(run *work.Run, result *runs.Result, draft *mail.Draft) {
	if draft.Disclosure == config.Defaults().Disclosure {
		draft.Disclosure = ""
		draft.Notes = append(draft.Notes, fmt.Sprintf("A language model (%s) wrote this patch and its message. "+
			"The program code-researcher gave it the crash's report and its reproducer, if any, "+
			"and let it search the source and its history.", result.Model))
	}
	draft.Notes = append(draft.Notes, untested(*result))
	if result.Fixes == nil {
		draft.Notes = append(draft.Notes, "The commit that began the bug was not found, so there is no Fixes line.")
		result.Baseline.Warnings = append(result.Baseline.Warnings,
			"the kernel asks for a Fixes: line, and the patch has none; `bisect` can find the commit")
	}
	result.SyzTest = syzTest(run.Case)
}

func untested(result runs.Result) string {
	best := result.Candidates[0]
	if best.Verdict != runs.Accepted {
		return "Not tested: the patch was never run."
	}
	missing := "real hardware, other architectures and configurations, and fuzzing"
	if best.Check(runs.TestsCheck).Status != runs.Passed {
		missing = "any test but the reproducer, " + missing
	}
	const ran = "The patched kernel was run in QEMU."
	return strings.Join(strings.Fields(ran+" "+result.Baseline.Configuration+" Not tested: "+missing+"."), " ")
}

// syzTest names the tree and the commit if syzbot can fetch them. Otherwise it takes the tip of the crash's own branch.
func syzTest(c config.Pinned) string {
	if !syzbot.IsBug(c.Closes) && !strings.Contains(c.ReportedBy, "syzbot+") {
		return ""
	}
	address, err := url.Parse(c.Repo)
	if err != nil || address.User != nil || !slices.Contains([]string{"git", "http", "https"}, address.Scheme) {
		return "#syz test"
	}
	return "#syz test: " + address.String() + " " + c.Commit
}
