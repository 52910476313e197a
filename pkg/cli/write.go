package cli

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/transaction"
)

// commitFlags say how commits are made. serve has them too.
type commitFlags struct {
	authorName, authorEmail, appendix string
	sshKey, gpgKey                    string
	signoff                           bool
	subjectPrefix                     *string
}

func (c *commitFlags) register(cmd *cobra.Command) {
	c.registerCommitter(cmd)
	f := cmd.Flags()
	f.Var(optional(&c.subjectPrefix, parseSubjectPrefix), "subject-prefix", "`TEXT` to start the commit's subject, in place of \"ingress: \"; init records it")
	f.StringVar(&c.appendix, "message-appendix", "", "`TEXT` to add to the commit message")
	f.BoolVar(&c.signoff, "signoff", false, "add a Signed-off-by trailer")
}

// registerCommitter adds the flags that say who commits, and not what the message is.
func (c *commitFlags) registerCommitter(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&c.authorName, "author-name", "", "the commit's author `NAME`; default: git's user.name")
	f.StringVar(&c.authorEmail, "author-email", "", "the author's `ADDRESS`; default: git's user.email")
	f.StringVar(&c.sshKey, "sign-ssh-key", "", "sign the commit with this SSH key `FILE`")
	f.StringVar(&c.gpgKey, "sign-gpg-key", "", "sign the commit with this OpenPGP `KEY`: a secret key file, or an id known to gpg")
}

func parseSubjectPrefix(text string) (string, error) {
	if hasControl(text) || !utf8.ValidString(text) || len(text) > 100 {
		return "", fault.New(fault.Usage, "it is not one short line of text").WithHint("give up to 100 bytes, such as 'chore(ingress): '")
	}
	return text, nil
}

func (c *commitFlags) apply(config *transaction.Config) {
	config.AuthorName, config.AuthorEmail, config.Appendix = c.authorName, c.authorEmail, c.appendix
	config.SSHSigningKey, config.GPGSigningKey, config.Signoff = c.sshKey, c.gpgKey, c.signoff
}

// writer is the flags and the course of every write.
type writer struct {
	*app
	commitFlags
	proposalFlags
	guards operation.Guards
	dryRun bool
	// allowEmpty lets the write make a repo's first commit.
	allowEmpty bool
	// wait is nil without --wait.
	wait waiter
	// notMerged is why the wait for a pull request ended without its merge.
	notMerged error
}

// newWriter makes cmd a write.
func newWriter(a *app, cmd *cobra.Command) *writer {
	w := &writer{app: a}
	cmd.Annotations = map[string]string{extraFormat: formatEnv}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&w.guards.Owner, "owner", "", "act as the owner `NAME` ($PORTCTL_OWNER)")
	f.BoolVar(&w.dryRun, "dry-run", false, "print the diff and change nothing")
	f.BoolVar(&w.guards.Force, "force", false, "override an owner or a secret")
	f.BoolVar(&w.guards.Strict, "strict", false, "treat warnings as errors")
	w.allowFlag(cmd, "let this `RULE` pass; may be repeated")
	w.commitFlags.register(cmd)
	w.proposalFlags.register(cmd)
	return w
}

func (w *writer) allowFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().StringSliceVar(&w.guards.Allow, "allow", nil, usage)
	_ = cmd.RegisterFlagCompletionFunc("allow", cobra.FixedCompletions(rules.Names(), cobra.ShellCompDirectiveNoFileComp))
}

// prepare completes and checks the flags of a write.
func (w *writer) prepare(cmd *cobra.Command) error {
	w.fromEnv(cmd, "owner", &w.guards.Owner)
	w.guards.SubjectPrefix, w.guards.Propose = w.subjectPrefix, w.proposing()
	if err := checkName("owner", w.guards.Owner); err != nil {
		return err
	}
	if w.repo == "" && !w.local {
		return fault.New(fault.Usage, "a write needs --repo or --local").
			WithHint("pass --repo URL or set PORTCTL_REPO to push a commit, or --local to edit this checkout")
	}
	return w.checkRules()
}

func (w *writer) checkRules() error {
	for _, rule := range w.guards.Allow {
		if !slices.Contains(rules.Names(), rule) {
			return fault.New(fault.Usage, "there is no rule %q", rule).WithHint("the rules are %s", strings.Join(rules.Names(), ", "))
		}
	}
	return nil
}

// checkName admits any one line of text as an owner or a key.
func checkName(what, name string) error {
	if hasControl(name) || !utf8.ValidString(name) || len(name) > 253 || strings.TrimSpace(name) != name {
		return fault.New(fault.Usage, "bad %s %q", what, name).
			WithHint("use up to 253 bytes of printable text, with no space at either end")
	}
	return nil
}

// run applies one verb and prints its result. words name the change, for a pull request's branch.
func (w *writer) run(cmd *cobra.Command, verb operation.Verb, show func([]inventory.Port) string, words ...string) error {
	if err := w.prepare(cmd); err != nil {
		return err
	}
	d, v, err := w.transact(cmd, words, func(ctx context.Context, snap store.Snapshot) (operation.Decision, error) {
		d, err := operation.Decide(ctx, snap, w.where, w.newEnv(), operation.Request{Verb: verb, Guards: w.guards})
		if err == nil {
			err = d.Results[0].Err
		}
		return d, err
	})
	if d.Source.File != "" {
		w.announce(v, d.Source)
	}
	if err != nil {
		return err
	}
	return w.printResult(d, v, show)
}

// transact runs decide until its change lands, or once for a dry run. It returns the last decision.
func (w *writer) transact(cmd *cobra.Command, words []string,
	decide func(context.Context, store.Snapshot) (operation.Decision, error),
) (d operation.Decision, v visit, err error) {
	config, err := w.config()
	if err != nil {
		return d, v, err
	}
	config.AllowEmpty = w.allowEmpty
	w.apply(&config)
	if err := w.propose(&config, append([]string{cmd.Name()}, words...)); err != nil {
		return d, v, err
	}
	unwatched := decide
	if w.wait != nil {
		if decide, err = w.wait.prepare(cmd.Context(), decide); err != nil {
			return d, v, err
		}
	}
	v, err = w.within(cmd.Context(), config, func(ctx context.Context, repo *transaction.Repo) (transaction.Outcome, error) {
		if w.dryRun {
			return repo.Read(ctx, func(ctx context.Context, snap store.Snapshot) (err error) {
				if d, err = decide(ctx, snap); err != nil {
					return err
				}
				return w.sayWithdrawals(ctx, snap, d)
			})
		}
		out, err := repo.Write(ctx, func(ctx context.Context, snap store.Snapshot) (_ store.Change, err error) {
			d, err = decide(ctx, snap)
			return d.Change(), err
		})
		if err == nil && w.wait != nil && out.PushedBranch != "" {
			w.notMerged = w.awaitMerge(ctx, repo, &out, &d, unwatched, decide)
		}
		return out, err
	})
	return d, v, err
}
