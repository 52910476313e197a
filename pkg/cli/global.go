package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/client"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/store/access"
	"portctl/pkg/internal/store/workdir"
	"portctl/pkg/internal/transaction"
	"portctl/pkg/internal/workspace"
)

// The output formats.
const (
	formatTable  = "table"
	formatJSON   = "json"
	formatYAML   = "yaml"
	formatEnv    = "env"
	formatGitHub = "github"
)

// extraFormat is the key of the annotation by which a command offers further formats.
const extraFormat = "format"

// globalFlags are the flags of every command.
type globalFlags struct {
	repo, branch string
	local        bool
	where        workspace.Where
	// files are all that --file gave, and where has the last.
	files []string

	format  string
	timeout time.Duration
	verbose bool

	access    access.Options
	tokenFile string
	charts    chartFlags
}

func (g *globalFlags) register(root *cobra.Command) {
	f := root.PersistentFlags()
	f.Var(&single{value: &g.repo}, "repo", "the repo's `URL` or path; a write is one commit, pushed ($PORTCTL_REPO)")
	f.StringVar(&g.branch, "branch", "", "the branch's `NAME`; default: the remote's HEAD ($PORTCTL_BRANCH)")
	f.BoolVar(&g.local, "local", false, "use the files of the checkout around the current directory; no commit")
	f.StringArrayVar(&g.files, "file", nil, "the `PATH` of the ingress's file, or of one of its layers, from the repo's root ($PORTCTL_FILE)")
	f.Var(&single{value: &g.where.Name}, "name", "the ingress's `NAME`, or NAMESPACE/NAME ($PORTCTL_NAME)")
	f.Var(&single{value: &g.where.Cluster}, "cluster", "the cluster's `NAME`; a write changes no other ($PORTCTL_CLUSTER)")
	f.Var(flagOf(&g.where.Via, parseVia), "via", "`service` means a LoadBalancer Service of the port's own, in place of an ingress")
	f.StringVar(&g.where.ValuesPath, "values-path", "", "the `KEYS`, as a.b, that lead to the ingress's values in an umbrella chart")
	f.StringVarP(&g.format, "output", "o", formatTable, "the output's `FORMAT`")
	f.DurationVar(&g.timeout, "timeout", 5*time.Minute, "give up after this long, retries included")
	f.BoolVar(&g.verbose, "verbose", false, "print each step")
	f.StringVar(&g.access.SSHKey, "ssh-key", "", "a private key `FILE`; default: the agent and ssh's own keys")
	f.StringVar(&g.access.KnownHosts, "known-hosts", "", "a known_hosts `FILE`; default: ssh's own")
	f.StringVar(&g.access.PassphraseFile, "passphrase-file", "", "a `FILE` with the passphrase of the SSH or signing key")
	f.StringVar(&g.access.Username, "username", "", "the user's `NAME` at the git host")
	f.StringVar(&g.tokenFile, "token-file", "", "a `FILE` with the token or password for HTTPS (or $PORTCTL_TOKEN)")
	f.StringVar(&g.access.CAFile, "ca-file", "", "a `FILE` with certificate authorities to trust")
	f.BoolVar(&g.access.AllowHTTP, "allow-http", false, "send credentials over plain http beyond loopback")
	g.charts.register(f)
	_ = root.RegisterFlagCompletionFunc("output", func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return formats(cmd), cobra.ShellCompDirectiveNoFileComp
	})
}

func formats(cmd *cobra.Command) []string {
	return append([]string{formatTable, formatJSON, formatYAML}, strings.Fields(cmd.Annotations[extraFormat])...)
}

// fromEnv fills a flag that was not typed from its variable.
func (a *app) fromEnv(cmd *cobra.Command, flag string, value *string) {
	if !cmd.Flags().Changed(flag) {
		*value = a.getenv("PORTCTL_" + strings.ToUpper(flag))
	}
}

// resolve completes and checks the global flags.
func (a *app) resolve(cmd *cobra.Command, args []string) error {
	typed := cmd.Flags().Changed
	a.cmd = cmd
	if !slices.Contains(formats(cmd), a.format) {
		return fault.New(fault.Usage, "%s has no output format %q", cmd.Name(), a.format).
			WithHint("use -o %s", strings.Join(formats(cmd), ", "))
	}
	if a.timeout <= 0 {
		return fault.New(fault.Usage, "--timeout must be more than zero").WithHint("give a duration such as 30s or 5m")
	}
	for _, name := range []string{"repo", "name", "cluster", "ip"} {
		if !typed(name) {
			continue
		}
		if flag, ok := cmd.Flag(name).Value.(*single); ok && flag.differs {
			return fault.New(fault.Usage, "--%s was given two different values", name).WithHint("run the command once for each")
		}
	}
	if a.local && typed("repo") {
		return fault.New(fault.Usage, "--local and --repo exclude each other").WithHint("leave one out")
	}
	// A variable set for a whole pipeline must not turn these away from the edits in the checkout.
	aboutCheckout := cmd.Name() == "check" || cmd.Name() == "diff" && len(args) == 1 && workdir.InCheckout(".")
	if !a.local && !aboutCheckout {
		a.fromEnv(cmd, "repo", &a.repo)
	}
	if a.repo != "" {
		a.fromEnv(cmd, "branch", &a.branch)
	} else if a.branch != "" {
		return fault.New(fault.Usage, "--branch needs --repo").WithHint("in a checkout, portctl uses the files as they are; switch branches with git")
	}
	a.fromEnv(cmd, "file", &a.where.File)
	a.fromEnv(cmd, "name", &a.where.Name)
	a.fromEnv(cmd, "cluster", &a.where.Cluster)
	if err := a.resolveCharts(cmd); err != nil {
		return err
	}
	return a.resolveFiles(cmd)
}

// resolveFiles takes the last --file. check takes them all.
func (a *app) resolveFiles(cmd *cobra.Command) (err error) {
	if a.files == nil {
		a.files = []string{a.where.File}
	}
	for i, name := range a.files {
		if name != "" {
			if name, err = repofiles.CleanPath(name); err != nil {
				return err
			}
		}
		a.files[i], a.where.File = name, name
	}
	if a.files = slices.Compact(a.files); len(a.files) > 1 && cmd.Name() != "check" {
		a.say(yellow, "warning: ", fmt.Sprintf("--file was given %d times, and %s takes only the last: %s", len(a.files), cmd.Name(), a.where.File))
	}
	return nil
}

// config returns how to reach the repo or the checkout.
func (a *app) config() (client.Config, error) {
	c := transaction.Config{Repo: a.repo, Branch: a.branch, Dir: ".", Access: a.access, Progress: a.showProgress}
	if a.verbose {
		c.Verbose = func(format string, args ...any) { a.say(dim, "", fmt.Sprintf(format, args...)) }
		c.Access.Verbose = c.Verbose
	}
	if a.errTerminal {
		c.Access.Prompt = a.prompt
	}
	var err error
	c.Access.Token = strings.TrimSpace(a.getenv("PORTCTL_TOKEN"))
	if a.tokenFile != "" && a.repo != "" {
		c.Access.Token, err = readToken("--token-file", a.tokenFile)
	}
	return client.Config{Repo: c, Where: a.where, Env: a.newEnv, Timeout: a.timeout, OneShot: true}, err
}

// readToken never names the file, in case the token itself was given in its place.
func readToken(flag, name string) (string, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		cause := err
		if pathErr, ok := err.(*os.PathError); ok { //nolint:errorlint // ReadFile does not wrap it
			cause = pathErr.Err
		}
		return "", fault.New(fault.Usage, "cannot read the file given to %s: %w", flag, cause).
			WithHint("give it the path of a file that holds the token")
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if token == "" || hasControl(token) {
		return "", fault.New(fault.Usage, "the file given to %s does not hold one line of text", flag).
			WithHint("put the token in it, and nothing else")
	}
	return token, nil
}

func (a *app) newEnv() workspace.Env {
	return workspace.Env{Now: time.Now(), Random: rand.Reader, Cache: &a.memory, Charts: a.chartSource()}
}

// within opens the repo for one command. adjust may be nil.
func (a *app) within(adjust func(*client.Config), use func(*client.Client) error) error {
	config, err := a.config()
	if err != nil {
		return err
	}
	if adjust != nil {
		adjust(&config)
	}
	c, err := client.Open(config)
	if err != nil {
		return err
	}
	defer c.Close()
	a.rememberFlags(a.cmd, c.Source())
	defer a.settle()
	a.client = c
	return use(c)
}

// read runs inspect on the current files.
func (a *app) read(ctx context.Context, inspect transaction.Inspect) (v client.Outcome, err error) {
	err = a.within(nil, func(c *client.Client) (err error) {
		v, err = c.Read(ctx, inspect)
		return err
	})
	return v, err
}

func placeOf(v client.Outcome) string {
	if v.Branch == "" {
		return v.Repo
	}
	return v.Repo + ", branch " + v.Branch
}

// announceRepo names what a command read that is about no single ingress.
func (a *app) announceRepo(v client.Outcome) { a.say(dim, "", "read "+placeOf(v)) }

// announce names the ingresses that a command read, and any that were passed over.
func (a *app) announce(v client.Outcome, sources ...workspace.Source) {
	for _, s := range sources {
		a.say(dim, "", fmt.Sprintf("read %s (%s) in %s", s.File, cmp.Or(s.Object, "no ingress"), placeOf(v)))
		if len(s.Others) == 0 {
			continue
		}
		others := map[bool]string{true: "1 other ingress", false: fmt.Sprintf("%d other ingresses", len(s.Others))}[len(s.Others) == 1]
		a.say(cyan, "note: ", fmt.Sprintf("chose it over %s; %s names it, and these name the others:", others, s.Flags))
		for _, flags := range s.Others {
			a.say(plain, "  ", flags)
		}
	}
}
