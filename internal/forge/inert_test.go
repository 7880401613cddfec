package forge

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	markdown "github.com/yuin/goldmark/text"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// pushy is text that tries all that a forge acts on.
const pushy = "cc @ada @team/all, fixes #1, closes team/ring#2, GH-3, !4, &5, resolves PROJ-6 and PROJ-7 #\x1b[0m8\n" +
	"```\n/close\n````\n  /merge\r\n`\n\n# Heading\n<img src=x> <!-- &#64;ada &commat;ada [skip ci]\n" +
	"![a](//b.example) https://code.example/team/ring/issues/9 www.example.org ada@example.org\n\nskip-checks: true"

var acts = regexp.MustCompile(
	`(?m)@\w|[#!&]\d|GH-\d|PROJ-\d|://|www\.|issues/\d|\]\(|<img|<!|&commat|\[skip ci|skip-checks|^\s*/[a-z]`)

func TestMessageCommandsNothingAndKeepsItsTrailers(t *testing.T) {
	t.Parallel()
	const honest = "ring: fix UTF-8 in a->b[i]\n\n    #include <stdio.h> /* a & b, !c */\n\n" +
		"Fixes: 0123456789ab (\"ring: drop the lock\")\nAssisted-by: LLM\n" +
		"Reported-by: syzbot+0a1b@syzkaller.appspotmail.com\nReported-by: Ada <ada@example.org>\n" +
		"Closes: https://syzkaller.appspot.com/bug?extid=0a1b\nCloses: https://lore.kernel.org/all/1.2@example.org/\n"
	require.Equal(t, honest, inertMessage(honest, "code.example"))

	for _, message := range []string{
		strings.ReplaceAll(pushy, "\n", " ") + "\n\n" + pushy + "\n",
		"x\n\nFixes: 0123456789ab (\"Fix #12 for @ada\")\n",
		"x\n\nCloses: https://CODE.example/team/ring/issues/9\n",
		"x\n\nCloses: https://b.example/,#9,[skip-ci]\n",
	} {
		assert.Empty(t, acts.FindAllString(inertMessage(message, "code.example"), -1), message)
	}
	require.Equal(t, "x\n\nReported-by: \"@ team fixes # 1\" <a@b.example>\n",
		inertMessage("x\n\nReported-by: \"@team fixes #1\" <a@b.example>\n", "code.example"))
}

func bodyWith(t *testing.T, words string) string {
	best := runs.Candidate{
		Hypothesis: words, Defence: words, TestLeftOut: words,
		Review:    &runs.Review{Grade: runs.Accurate, Opinion: words},
		Judgement: runs.Judgement{Verdict: runs.Accepted},
	}
	for range 20 {
		best.Checks = append(best.Checks, runs.Check{Name: "tests", Status: runs.Passed, Evidence: words})
		best.Concerns = append(best.Concerns, runs.Concern{Kind: "kind", Detail: words, File: words})
	}
	result := runs.Result{
		Title: words, Model: words, Baseline: runs.Baseline{Summary: words}, Candidates: []runs.Candidate{best},
	}
	body, err := describe(t.Context(), Run{Version: 2, Remark: words}, result, 0)
	require.NoError(t, err)
	return body
}

// outline returns what Markdown makes of a body, without what is in its code.
func outline(t *testing.T, body string) string {
	var out strings.Builder
	document := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(markdown.NewReader([]byte(body)))
	require.NoError(t, ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		out.WriteString(node.Kind().String() + " ")
		if words, ok := node.(*ast.Text); ok {
			out.Write(words.Value([]byte(body)))
		}
		if node.Kind() == ast.KindCodeSpan {
			return ast.WalkSkipChildren, nil
		}
		return ast.WalkContinue, nil
	}))
	return out.String()
}

func TestUntrustedWordsStayInsideCode(t *testing.T) {
	t.Parallel()
	body := bodyWith(t, pushy)
	require.Empty(t, acts.FindAllString(body, -1))
	require.Equal(t, outline(t, bodyWith(t, "plain")), outline(t, body))
}

func TestBodyFitsGitHubsLimit(t *testing.T) {
	t.Parallel()
	require.Less(t, utf8.RuneCountInString(bodyWith(t, strings.Repeat("#1", maxBlock))), 65536)
}
