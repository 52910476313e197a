package workspace

import (
	"maps"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/kinds"
)

// ServiceQuery says which Service of portctl's own a write is for.
type ServiceQuery struct {
	ingress.ServiceRequest
	// Holds picks the Service that has the port already, whatever its source ranges.
	Holds func(*ingress.Ingress) bool
	// Exact says that a request without an IP is for a Service without one.
	Exact bool
	// Clusters, unless it is nil, names those that are to get it. Otherwise it is those that have the target.
	Clusters []string
}

// OnRequest is a Service of portctl's own, or an address, as its first cluster gets it.
type OnRequest struct {
	Choice
	In *ingress.Ingress
}

// OnServices returns the flags that mean all Services of portctl's own in the same cluster.
func (w Where) OnServices() Where { return Where{Cluster: w.Cluster, Via: inventory.ViaService} }

// At returns the repo under other flags, which name no values.
func (r *Repo) At(where Where) *Repo {
	other := *r
	other.Where = where
	return &other
}

// OwnServices returns the Services of portctl's own, and the addresses, that the flags leave.
// A name or a file that is none of theirs is taken for an ingress's, and ignored.
func (r *Repo) OwnServices() []OnRequest {
	where := r.Where.OnServices()
	found := slices.DeleteFunc(slices.Clone(r.Candidates()), func(c *ingress.Candidate) bool { return !where.means(c) || !r.Deployed(c) })
	named := slices.DeleteFunc(slices.Clone(found), func(c *ingress.Candidate) bool {
		return !r.Where.means(c) || r.Where.File != "" && r.Where.File != c.Home().File
	})
	if len(named) > 0 {
		found = named
	}
	var all []OnRequest
	for _, c := range r.group(found, where) {
		// One that cannot be loaded is among Unread.
		if in, err := r.Ingress(c.Selected[0]); err == nil {
			all = append(all, OnRequest{c, in})
		}
	}
	return all
}

// OpenAgain loads what was chosen before earlier parts of a decision edited the files.
func (r *Repo) OpenAgain(c Choice) (*Workspace, error) {
	r = r.At(r.Where.OnServices())
	c = r.choiceOf(c.Layer, r.Where)
	if len(c.Reach) == 0 {
		return nil, fault.New(fault.Refused, "%s is gone", c.Layer.Object).In(c.Layer.Position)
	}
	return r.Load(c)
}

func (q ServiceQuery) suits(in *ingress.Ingress) bool {
	has := in.Can.Request
	if has == nil || q.Name != "" || has.Target != q.Target || q.Selector != nil && !maps.Equal(q.Selector, has.Selector) {
		return false
	}
	for name, value := range q.Annotations {
		if has.Annotations[name] != value {
			return false
		}
	}
	ips := in.Address().IPs.List()
	return slices.Contains(ips, q.IP) || q.IP == "" && (!q.Exact || len(ips) == 0)
}

// FindService returns the Service that suits a query, and false where a new one is needed.
func (r *Repo) FindService(q ServiceQuery) (Choice, bool, error) {
	found := slices.DeleteFunc(r.OwnServices(), func(s OnRequest) bool { return !q.suits(s.In) })
	holders := slices.DeleteFunc(slices.Clone(found), func(s OnRequest) bool { return !q.Holds(s.In) })
	if len(holders) == 0 {
		holders = slices.DeleteFunc(found, func(s OnRequest) bool { return s.In.Can.Request.Sources != q.Sources })
	}
	switch {
	case len(holders) == 0:
		return Choice{}, false, nil
	case len(holders) > 1:
		return Choice{}, false, r.WhichService(holders)
	}
	for _, cluster := range r.clustersWithTarget(q) {
		if names := clusterNames(holders[0].Selected); cluster.Name != "" && !slices.Contains(names, cluster.Name) {
			return Choice{}, false, fault.New(fault.Usage, "cluster %s has the target too, and does not get %s", cluster.Name, holders[0].In.Object).
				WithHint("give --cluster one of these: %s", strings.Join(append(names, cluster.Name), ", "))
		}
	}
	return holders[0].Choice, true, nil
}

// WhichService refuses to choose among several.
func (r *Repo) WhichService(all []OnRequest) error {
	var choices []Choice
	for _, s := range all {
		choices = append(choices, s.Choice)
	}
	return fault.New(fault.Usage, "found %d Services", len(all)).WithDetails(r.describe(choices)...).
		WithHint("say which with the target, --ip, --cluster or the flags below it")
}

// clustersThat returns the clusters that keep accepts. Files that nothing is known to deploy count only on their own.
func (r *Repo) clustersThat(keep func(*deploy.Cluster) bool) []*deploy.Cluster {
	all := r.DeployedClusters(keep)
	if known := slices.DeleteFunc(slices.Clone(all), func(c *deploy.Cluster) bool { return c.Deployer == deploy.None }); len(known) > 0 {
		return known
	}
	return all
}

func (r *Repo) clustersWithTarget(q ServiceQuery) []*deploy.Cluster {
	return r.clustersThat(func(c *deploy.Cluster) bool {
		if q.Clusters != nil {
			return slices.Contains(q.Clusters, c.Name)
		}
		return inventory.InCluster(r.Where.Cluster)(c) && ingress.TargetService(c, q.Target) != nil
	})
}

// OpenService loads the Service that suits a query, which may not be written yet.
func (r *Repo) OpenService(q ServiceQuery) (*Workspace, error) {
	if err := r.requireCluster(r.Where); err != nil {
		return nil, err
	}
	c, found, err := r.FindService(q)
	if err != nil {
		return nil, err
	}
	if found {
		return r.OpenAgain(c)
	}
	clusters := r.clustersWithTarget(q)
	if len(clusters) == 0 {
		clusters = r.clustersThat(func(c *deploy.Cluster) bool {
			return r.Where.Cluster == c.Name && c.Name != "" || r.Where.Cluster == "" && c.HasNamespace(q.Target.Namespace)
		})
	}
	if len(clusters) == 0 {
		return nil, fault.New(fault.Refused, "no cluster of the repo has anything in the namespace %s", q.Target.Namespace).
			WithHint("check its name; `portctl ingresses` shows what could not be read")
	}
	var places []kinds.ServiceCluster
	for _, cluster := range clusters {
		places = append(places, kinds.ServiceCluster{Site: r.SiteOf(cluster), Balancers: r.Addresses(cluster)})
	}
	reach, err := kinds.NewService(places, r.Readers, q.ServiceRequest)
	if err != nil {
		return nil, err
	}
	return r.loadOnRequest(reach)
}

// OpenAddress loads the reservations of an address, which without an IP is that of the nodes.
func (r *Repo) OpenAddress(ip string) (*Workspace, error) {
	if err := r.requireCluster(r.Where); err != nil {
		return nil, err
	}
	clusters := r.clustersThat(inventory.InCluster(r.Where.Cluster))
	if len(clusters) != 1 {
		return nil, fault.New(fault.Usage, "an address is in one cluster, and the repo shows %d", len(clusters)).
			WithHint("give --cluster one of these: %s", strings.Join(r.ClusterNames(), ", "))
	}
	name, err := r.Addresses(clusters[0]).NameOf(ip)
	if err != nil {
		return nil, err
	}
	reach := r.Reach(ingress.AddressLayer(clusters[0], name))
	if len(reach) == 0 {
		reach = append(reach, kinds.NewAddress(r.SiteOf(clusters[0]), name))
	}
	return r.loadOnRequest(reach)
}

func (r *Repo) loadOnRequest(reach []*ingress.Candidate) (*Workspace, error) {
	r = r.At(r.Where.OnServices())
	return r.Load(Choice{Layer: reach[0].Home(), Reach: reach, Selected: reach})
}

// addressLayers returns those of the addresses that a side is on, where they have reservations or may get a record.
func (r *Repo) addressLayers(s Side) []ingress.Layer {
	var all []ingress.Layer
	for _, view := range s.views {
		if !view.Can.OnRequest && len(r.SiteOf(view.Cluster).Addresses) == 0 {
			continue
		}
		name := view.Address().Name()
		if l := ingress.AddressLayer(view.Cluster, name); name != "" && (view.Can.OnRequest || r.HasState(l)) {
			all = append(all, l)
		}
	}
	return all
}

// isGone reports whether a side is a Service that has lost its last port, and goes with it.
func (s Side) isGone() bool { return s.In.Can.Request != nil && len(s.In.Mappings) == 0 }

// needsNoFile reports whether a state is a Service's or an address's, and has nothing left to record.
func (w *Workspace) needsNoFile(d *Draft, s LayerState) bool {
	if s.State == d.Sides[0].State && d.In().Can.OnRequest {
		return d.Sides[0].isGone() || s.State.Idle(w.Env.Now)
	}
	return s.State.Ingress.Kind == ingress.AddressKind && s.State.Idle(w.Env.Now)
}
