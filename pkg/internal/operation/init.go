package operation

import (
	"cmp"
	"reflect"
	"slices"

	"portctl/pkg/internal/allocate"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/workspace"
)

// Init records the settings that are given and leaves the others.
type Init struct {
	Pool ledger.PoolSettings
	// A nil field is not given, and an empty one clears the setting.
	Peers                       []string
	LoadBalancer, SubjectPrefix *string
	// Options are the kind's own settings, by key.
	Options map[string]string
	// Create writes a new ingress with this many replicas, or two. Its namespace is the option of that name.
	Create   bool
	Replicas int
}

func (i Init) validate(Guards) error {
	if !i.Create && i.Replicas != 0 {
		return usage("--replicas needs --create").WithHint("for an existing ingress, edit controller.replicaCount")
	}
	return nil
}

func (i Init) open(r *workspace.Repo) (*workspace.Workspace, error) {
	if !i.Create {
		return r.Open(false)
	}
	return r.CreateIngress(i.Options["namespace"], cmp.Or(i.Replicas, 2))
}

func orElse[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

func (i Init) apply(c *change) error {
	c.Ledger().Settings.PoolSettings = i.Pool.Over(c.Ledger().Settings.PoolSettings)
	if len(c.Ledger().Settings.Exclude) == 0 {
		c.Ledger().Settings.Exclude = nil
	}
	own := &c.Sides[0].State.Settings.IngressSettings
	own.LoadBalancer = orElse(i.LoadBalancer, own.LoadBalancer)
	own.SubjectPrefix = orElse(i.SubjectPrefix, own.SubjectPrefix)
	if i.Peers != nil {
		own.Peers = slices.Compact(slices.Sorted(slices.Values(i.Peers)))
	}
	if err := i.options(c, own); err != nil {
		return err
	}
	// The node port range may be one of the new settings.
	c.base = c.Clone()
	c.numbers = allocate.New(c.w, c.base, c.Draft, c)
	if _, err := c.numbers.View(); err != nil {
		return err
	}
	if !slices.Contains(c.Allow, rules.NodePortRange) && (!i.Pool.Range.IsZero() || !i.Pool.NodePortRange.IsZero()) {
		if err := c.numbers.CheckRange(); err != nil {
			return err
		}
	}
	stored, home := c.w.Stored(c.Sides[0].LayerState), c.w.Stored(c.Sides[c.Home].LayerState)
	switch {
	case i.Create:
		c.did("create %s", c.In().Object)
	case stored == nil || stored.Legacy || c.w.Creates() || stored.Ingress != c.Sides[0].State.Ingress ||
		!reflect.DeepEqual(stored.Settings, c.Sides[0].State.Settings) || !reflect.DeepEqual(home.Settings, c.Ledger().Settings):
		c.did("record settings")
	default:
		return nil
	}
	if err := c.dropUnusable(c.w.AsRead.Ledger().Settings.Range); err != nil {
		return err
	}
	return i.reveal(c)
}

// options records the kind's own settings.
func (i Init) options(c *change, own *ledger.IngressSettings) error {
	s := c.Sides[0]
	settings := kinds.Named(s.Reach[0].Kind).Settings
	given := false
	for _, setting := range kinds.Settings() {
		value, ok := i.Options[setting.Key]
		if !ok || i.Create && setting.Key == "namespace" {
			continue
		}
		if !slices.ContainsFunc(settings, func(o ingress.Setting) bool { return o.Key == setting.Key }) {
			return fault.New(fault.Usage, "%s is of the kind %s, which has no use for --%s", s.In.Object, s.Reach[0].Kind, setting.Flag).
				WithHint("leave that flag out, or choose another ingress; `portctl init --help` says what each is for")
		}
		own.SetOption(setting.Key, value)
		if given = true; setting.NewFile != "" && value != "" && !c.w.Files.Has(value) {
			if err := c.w.Create(value, []byte(setting.NewFile)); err != nil {
				return err
			}
			c.Note("created %s; %s", value, setting.NewFileNote)
		}
	}
	if !given {
		return nil
	}
	reread, err := c.w.Reread(s)
	if err != nil {
		return err
	}
	for k, m := range s.In.Mappings {
		if !m.HandWritten && reread.Mappings[k].HandWritten {
			return fault.New(fault.Refused, "with these settings portctl would lose sight of the route for %s", k).
				WithHint("move or correct its routes by hand first, or unmap them")
		}
	}
	return nil
}

// reveal warns of the faults that the new settings bring to light. They were in the
// cluster before, so they must not keep the user from recording the truth.
func (i Init) reveal(c *change) error {
	c.judged = true
	after, err := rules.Findings(c.w, c.Draft)
	if err != nil {
		return err
	}
	before, _ := rules.Findings(c.w, c.w.AsRead) // a lost peer is a reason to set them anew
	revealed := rules.Beyond(after, before)
	for i := range revealed {
		revealed[i].Severity = rules.Warning
	}
	return c.refuseOrWarn(revealed)
}
