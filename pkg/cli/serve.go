package cli

import (
	"log/slog"
	"net"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/httpapi"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
)

// serveFlags are the flags of serve. Of a write's, it has those that suit every request.
type serveFlags struct {
	writer
	listen             string
	port               ports.Port
	apiTokenFile       string
	clients            httpapi.Access
	pool               ledger.PoolSettings
	maxQueue, maxBatch int
}

func newServeCommand(a *app) *cobra.Command {
	s := &serveFlags{writer: writer{app: a}}
	cmd := &cobra.Command{
		Use:   "serve [--listen 127.0.0.1:8080]",
		Short: "Offer reserve, allocate and remove over HTTP",
		Long: `Offer reserve, allocate and remove over HTTP, in the protocol of the pcloud port allocator.

It fills the pool at start, and answers a request once its commit has landed. It keeps no
state, so any number of servers and commands can share the repo. GET /openapi.json describes
the routes. Here --timeout bounds each batch of requests, and its default is 15s.

Any address but loopback needs --api-token-file or --no-auth.`,
		Example: `  portctl serve --repo git@example.com:platform/infra.git
  curl -X POST http://127.0.0.1:8080/api/reserve
  portctl serve --listen :8080 --api-token-file /etc/portctl/api-token`,
		// parseGoFlags does it, as cobra would take -port for four short flags.
		DisableFlagParsing: true,
		Args:               parseGoFlags,
		ValidArgsFunction:  cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
		RunE:               func(cmd *cobra.Command, _ []string) error { return s.serve(cmd) },
	}
	s.declare(cmd)
	return cmd
}

func (s *serveFlags) declare(cmd *cobra.Command) {
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&s.listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to listen on; :8080 is every address")
	f.StringVar(&s.apiTokenFile, "api-token-file", "", "a `FILE` with the bearer token that clients must send")
	f.BoolVar(&s.clients.NoAuth, "no-auth", false, "let anybody who can reach the address change ports")
	f.StringSliceVar(&s.clients.Hosts, "allow-host", nil, "without a token, also answer under the host `NAME`; may be repeated")
	minOpen, batch := flagOf(&s.pool.MinOpen, parseMinOpen), flagOf(&s.pool.Batch, parseCount)
	f.Var(minOpen, "min-open", "record at start that the pool is refilled below `N` open ports")
	f.Var(batch, "batch", "record at start that the pool is refilled `N` ports at a time")
	f.Var(flagOf(&s.maxQueue, parseCount), "max-queue", "answer 429 while `N` requests wait (default 1024)")
	f.Var(flagOf(&s.maxBatch, parseCount), "max-batch", "put up to `N` requests in one commit (default 256)")
	f.BoolVar(&s.guards.Strict, "strict", false, "refuse a request that causes a warning")
	s.allowFlag(cmd, "let this `RULE` pass in every request; may be repeated")
	s.register(cmd)

	// The pcloud allocator's flags.
	f.Var(flagOf(&s.port, ports.ParsePort), "port", "listen on port `N`: on every address with --api-token-file or --no-auth, else on loopback")
	f.Func("repo-addr", "the same as --repo `URL`", func(url string) error { return f.Set("repo", url) })
	f.Func("ingress-nginx-path", "the same as --file `PATH`", func(path string) error { return f.Set("file", path) })
	f.Var(minOpen, "min-pre-open-ports", "the same as --min-open `N`")
	f.Var(batch, "pre-open-ports-batch-size", "the same as --batch `N`")
}

// parseGoFlags parses flags whose long names may have one dash, as Go's flag package allows.
func parseGoFlags(cmd *cobra.Command, args []string) error {
	f, args := cmd.Flags(), slices.Clone(args)
	for i := 0; i < len(args); i++ {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		flag := f.Lookup(name)
		if flag == nil || !strings.HasPrefix(args[i], "-") {
			continue
		}
		args[i] = "--" + strings.TrimLeft(args[i], "-")
		if !hasValue && flag.NoOptDefVal == "" {
			i++ // its value may look like a flag
		}
	}
	if err := f.Parse(args); err != nil {
		return err
	}
	if help, _ := f.GetBool("help"); help {
		return pflag.ErrHelp
	}
	return arguments(0, 0)(cmd, f.Args())
}

func (s *serveFlags) serve(cmd *cobra.Command) error {
	if s.where.Via != "" {
		return fault.New(fault.Usage, "serve maps ports on an ingress only").WithHint("leave out --via")
	}
	c, err := s.serverConfig(cmd)
	if err != nil {
		return err
	}
	address, err := s.address(cmd)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fault.New(fault.Failed, "cannot %w", err).WithHint("stop what listens there, or give --listen another address")
	}
	if s.port != 0 && address.IP.IsLoopback() {
		c.Log.Warn("--port alone listens on loopback only, where the pcloud allocator listened on every address", "hint", hintExpose)
	}
	return httpapi.Serve(cmd.Context(), listener, c)
}

func (s *serveFlags) serverConfig(cmd *cobra.Command) (c httpapi.Config, err error) {
	typed := cmd.Flags().Changed
	switch {
	case s.repo == "" && !s.local:
		return c, fault.New(fault.Usage, "serve needs --repo or --local").WithHint("pass --repo URL or set PORTCTL_REPO")
	case typed("api-token-file") && s.clients.NoAuth:
		return c, fault.New(fault.Usage, "--api-token-file and --no-auth exclude each other").WithHint("leave one out")
	case typed("api-token-file"):
		if s.clients.Token, err = readToken("--api-token-file", s.apiTokenFile); err != nil {
			return c, err
		}
	}
	s.guards.SubjectPrefix = s.subjectPrefix
	if err := s.guards.Validate(); err != nil {
		return c, err
	}
	c = httpapi.Config{
		Where: s.where, Guards: s.guards, Env: s.newEnv, Access: s.clients, Log: s.logger(), MaxQueue: s.maxQueue, MaxBatch: s.maxBatch,
	}
	if typed("timeout") {
		c.Timeout = s.timeout
	}
	if s.pool.MinOpen != nil || s.pool.Batch != 0 {
		c.Settings = &s.pool
	}
	reach, err := s.config()
	c.Repo = reach.Repo
	c.Repo.Progress, c.Repo.Access.Prompt = nil, nil // nobody watches a server's terminal
	s.apply(&c.Repo)
	return c, err
}

const hintExpose = "add --api-token-file FILE, or --no-auth to let anybody who can reach it change ports"

// address returns where to listen, and refuses to be open by accident.
func (s *serveFlags) address(cmd *cobra.Command) (*net.TCPAddr, error) {
	mayExpose := s.clients.Token != "" || s.clients.NoAuth
	switch {
	case s.port == 0:
	case cmd.Flags().Changed("listen"):
		return nil, fault.New(fault.Usage, "--port and --listen exclude each other").WithHint("leave one out")
	case mayExpose:
		return &net.TCPAddr{Port: int(s.port)}, nil
	case s.getenv("KUBERNETES_SERVICE_HOST") != "":
		// A pod on loopback would look healthy while no client could reach it.
		return nil, fault.New(fault.Usage, "in a pod, --port needs --api-token-file or --no-auth").
			WithHint("%s; for a sidecar, use --listen 127.0.0.1:%d", hintExpose, s.port)
	default:
		return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(s.port)}, nil
	}
	address, err := net.ResolveTCPAddr("tcp", s.listen)
	switch {
	case err != nil || s.listen == "":
		return nil, fault.New(fault.Usage, "cannot listen on %q", s.listen).WithHint("give --listen HOST:PORT, as in 127.0.0.1:8080 or :8080")
	case !address.IP.IsLoopback() && !mayExpose:
		return nil, fault.New(fault.Usage, "%s is not a loopback address, and no token guards it", s.listen).WithHint(hintExpose)
	}
	return address, nil
}

// logger writes JSON lines, or text for a person at a terminal.
func (s *serveFlags) logger() *slog.Logger {
	options := &slog.HandlerOptions{}
	if s.verbose {
		options.Level = slog.LevelDebug
	}
	if s.errTerminal && s.format != formatJSON {
		return slog.New(slog.NewTextHandler(s.err, options))
	}
	return slog.New(slog.NewJSONHandler(s.err, options))
}
