package cli_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/rogpeppe/go-internal/testscript"
)

var (
	quotedCommand = regexp.MustCompile("`portctl ([^`]+)`")
	flagToAdd     = regexp.MustCompile(`--(?:force|replace|accept-proxy|via service|source-range any|allow [a-z-]+)`)
	anyFlag       = regexp.MustCompile(`--[a-z][a-z-]+`)
	placeholder   = regexp.MustCompile(`\b([A-Z]{2,}|A-B|N)\b`)
	badUsage      = regexp.MustCompile(`(?m)^error: (unknown (flag|command)|wrong number of arguments|flag needs|invalid argument|there is no rule).*`)
)

// tryHint runs what the hint of a failed command offers, as a dry run: each whole command, and the failed one with each
// flag that it is told to add. None may be bad usage, an added flag must get past the error, and the command must have
// every other flag that is named.
func tryHint(ts *testscript.TestScript, failed []string) {
	stderr := ts.ReadFile("stderr")
	cause := regexp.MustCompile(`(?m)^error: .*$`).FindString(stderr)
	hint := strings.TrimSpace(stderr[strings.LastIndex(stderr, "hint: "):])
	for _, match := range quotedCommand.FindAllStringSubmatch(hint, -1) {
		args, err := shellquote.Split(match[1])
		ts.Check(err)
		if len(args) > 1 && !placeholder.MatchString(match[1]) && !strings.HasPrefix(match[1], "map --") && args[0] != "check" {
			dryRun(ts, args)
		}
	}
	advice := regexp.MustCompile("`[^`]*`").ReplaceAllString(hint, "")
	if !anyFlag.MatchString(advice) || len(failed) == 0 {
		return
	}
	help := runBeside(ts, []string{failed[0], "--help"})
	for _, flag := range anyFlag.FindAllString(advice, -1) {
		if !strings.Contains(help, flag) && !strings.Contains(cause, flag) {
			ts.Fatalf("the hint names %s, which %s does not take", flag, failed[0])
		}
	}
	if !strings.Contains(help, "--dry-run") || slices.Contains(failed, "-") {
		return
	}
	for _, flag := range flagToAdd.FindAllString(advice, -1) {
		if !slices.Contains(failed, flag) && strings.Contains(dryRun(ts, slices.Concat(failed, strings.Fields(flag))), cause) {
			ts.Fatalf("%s, which the hint offers, ends in the same error", flag)
		}
	}
}

func dryRun(ts *testscript.TestScript, args []string) string {
	out := runBeside(ts, append(slices.Clip(args), "--dry-run"))
	if strings.Contains(out, "unknown flag: --dry-run") {
		out = runBeside(ts, args) // it only reads
	}
	if usage := badUsage.FindString(out); usage != "" {
		ts.Fatalf("the hint leads to portctl %s, which ends in %s", shellquote.Join(args...), usage)
	}
	return out
}

// runBeside runs portctl without replacing the output that the script goes on to test.
func runBeside(ts *testscript.TestScript, args []string) string {
	cmd := exec.Command(ts.Getenv("BINARY"), args...)
	cmd.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "HOME", "GIT_CONFIG_NOSYSTEM", "PORTCTL_REPO", "PORTCTL_OWNER", "PORTCTL_SECRET", "PORTCTL_FILE", "PORTCTL_NAME", "PORTCTL_CLUSTER"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	out, _ := cmd.CombinedOutput() // the text tells how it ended
	return string(out)
}
