package cli

import (
	"github.com/spf13/cobra"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/client"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/proposal"
	"portctl/pkg/internal/rules"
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
	f.Var(flagOf(&c.subjectPrefix, func(text string) (*string, error) { return &text, nil }), "subject-prefix", "`TEXT` to start the commit's subject, in place of \"ingress: \"; init records it")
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

func (c *commitFlags) apply(config *transaction.Config) {
	config.AuthorName, config.AuthorEmail, config.Appendix = c.authorName, c.authorEmail, c.appendix
	config.SSHSigningKey, config.GPGSigningKey, config.Signoff = c.sshKey, c.gpgKey, c.signoff
}

// writer is the flags of every write.
type writer struct {
	*app
	service operation.ServiceOptions
	commitFlags
	proposal proposal.Config
	guards   operation.Guards
	options  client.Options
	// allowEmpty lets the write make a repo's first commit.
	allowEmpty bool
}

// newWriter makes cmd a write.
func newWriter(a *app, cmd *cobra.Command) *writer {
	w := &writer{app: a}
	cmd.Annotations = map[string]string{extraFormat: formatEnv}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&w.guards.Owner, "owner", "", "act as the owner `NAME` ($PORTCTL_OWNER)")
	f.BoolVar(&w.options.DryRun, "dry-run", false, "print the diff and change nothing")
	f.BoolVar(&w.guards.Force, "force", false, "override an owner or a secret")
	f.BoolVar(&w.guards.Strict, "strict", false, "treat warnings as errors")
	w.allowFlag(cmd, "let this `RULE` pass; may be repeated")
	w.register(cmd)
	proposalFlags(cmd, &w.proposal)
	return w
}

func (w *writer) allowFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().StringSliceVar(&w.guards.Allow, "allow", nil, usage)
	_ = cmd.RegisterFlagCompletionFunc("allow", cobra.FixedCompletions(rules.Names(), cobra.ShellCompDirectiveNoFileComp))
}

// prepare completes and checks the flags of a write.
func (w *writer) prepare(cmd *cobra.Command) error {
	w.fromEnv(cmd, "owner", &w.guards.Owner)
	w.guards.SubjectPrefix, w.guards.Propose = w.subjectPrefix, w.proposal.Proposes()
	if w.repo == "" && !w.local {
		return fault.New(fault.Usage, "a write needs --repo or --local").
			WithHint("pass --repo URL or set PORTCTL_REPO to push a commit, or --local to edit this checkout")
	}
	return w.guards.Validate()
}

// run makes one request and prints its result. words name the change, for a pull request's branch.
func (w *writer) run(cmd *cobra.Command, verb operation.Verb, show func([]inventory.Port) string, words ...string) error {
	if err := w.prepare(cmd); err != nil {
		return err
	}
	if ip, err := address.ParseIP(w.service.IP); err == nil {
		w.service.IP = ip // the request refuses any other
	}
	if w.where.Via != "" {
		words = append(words, string(w.where.Via), w.service.IP)
	}
	written, err := w.write(cmd, words, func(c *client.Client) (client.Written, error) {
		return c.Do(cmd.Context(), operation.Request{Verb: verb, Guards: w.guards, Service: w.service}, w.options)
	})
	if source := written.Decision.Source; source.File != "" {
		w.announce(written.Outcome, source)
	}
	if err != nil {
		return err
	}
	return w.printResult(written, show)
}

// transact is run's write for a command that decides in a way of its own.
func (w *writer) transact(cmd *cobra.Command, words []string, decide client.Decide) (client.Written, error) {
	return w.write(cmd, words, func(c *client.Client) (client.Written, error) { return c.Write(cmd.Context(), w.options, decide) })
}

func (w *writer) write(cmd *cobra.Command, words []string, write func(*client.Client) (client.Written, error)) (
	written client.Written, err error,
) {
	err = w.within(func(c *client.Config) {
		w.apply(&c.Repo)
		c.Repo.AllowEmpty, c.Proposal = w.allowEmpty, w.proposal
		c.Proposal.Command = proposal.Command{
			Words: append([]string{cmd.Name()}, words...),
			Scope: []string{w.guards.Owner, w.where.File, w.where.Name, w.branch, w.where.Cluster, w.where.ValuesPath},
		}
	}, func(c *client.Client) (err error) {
		written, err = write(c)
		return err
	})
	return written, err
}
