package service

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
)

// Cluster is one that is to get a new Service.
type Cluster struct {
	*ingress.Site
	Balancers *address.Cluster
}

// New returns a Service that is not written yet, as each of the clusters will get it from one file.
// readers returns the clusters that get a file.
func New(clusters []Cluster, readers func(string) []*deploy.Cluster, request ingress.ServiceRequest) ([]*ingress.Candidate, error) {
	front, err := blank(clusters, request)
	if err != nil {
		return nil, err
	}
	reach := ingress.Target{Readers: readers}
	for _, cluster := range clusters {
		reach.Reach = append(reach.Reach, &ingress.Candidate{Cluster: cluster.Cluster})
	}
	name := freeName(clusters, request)
	front.ID = request.Target.Namespace + "/" + name
	var all []*ingress.Candidate
	var first service
	for i, cluster := range clusters {
		s := service{site: cluster.Site}
		if s.front, err = cluster.Balancers.Request(front, request.IP, request.Like); err != nil {
			return nil, err
		}
		if s.place, err = place(cluster.Site, reach, name, request); err != nil {
			return nil, err
		}
		if i == 0 {
			first = s
		} else if request.IP != "" || s.place.File != first.place.File || !reflect.DeepEqual(s.front, first.front) {
			return nil, differ(clusters, request.Target)
		}
		layer := ingress.Layer{
			Object:   ingress.Object{Kind: "Service", Namespace: request.Target.Namespace, Name: name},
			Position: fault.Position{File: s.place.File}, Defines: true,
		}
		all = append(all, candidate(cluster.Site, layer, func() *service { return new(s) }))
	}
	return all, nil
}

func differ(clusters []Cluster, target ports.Target) error {
	var names []string
	for _, cluster := range clusters {
		names = append(names, cluster.Cluster.Name)
	}
	return fault.New(fault.Usage, "%d clusters have %s/%s, and one Service cannot suit them all", len(names), target.Namespace, target.Service).
		WithHint("give --cluster one of these: %s", strings.Join(names, ", "))
}

// blank returns the Service before its load balancer has had a say.
func blank(clusters []Cluster, request ingress.ServiceRequest) (address.Service, error) {
	t := request.Target
	s := address.Service{Namespace: t.Namespace, Annotations: map[string]string{}, Selector: request.Selector}
	maps.Copy(s.Annotations, request.Annotations)
	s.Annotations[targetAnnotation], s.SourceRanges = t.Service, request.Sources.List()
	if request.Name != "" {
		s.ExternalTrafficPolicy = request.Like.ExternalTrafficPolicy
	}
	if len(request.Selector) > 0 {
		s.Annotations[selectorAnnotation] = "given"
		return s, nil
	}
	for _, cluster := range clusters {
		target := ingress.TargetService(cluster.Cluster, t)
		if target == nil {
			return s, ingress.NoSelector{Err: fault.New(fault.Refused, "the repo does not show the Service %s/%s, and so not which pods it has", t.Namespace, t.Service).
				WithHint("check its name; if a chart from elsewhere makes it, pass --fetch-charts; or name the pods with --selector KEY=VALUE")}
		}
		selector := selectorOf(target)
		if len(selector) == 0 {
			return s, ingress.NoSelector{Err: fault.New(fault.Refused, "the %s has no selector", target.ID).In(target.Doc().Position()).
				WithHint("name its pods with --selector KEY=VALUE")}
		}
		if s.Selector == nil {
			s.Selector = selector
		}
		// What differs comes from the clusters' kustomizations, which give it to the new Service too.
		maps.DeleteFunc(s.Selector, func(name, value string) bool { return selector[name] != value })
	}
	return s, nil
}

// freeName returns a name that no Service has, but for a closed one of portctl's.
func freeName(clusters []Cluster, request ingress.ServiceRequest) string {
	const longestStem = 56
	stem := request.Target.Service
	stem = strings.TrimRight(stem[:min(len(stem), longestStem)], "-") + "-lb"
	name := cmp.Or(request.Name, stem)
	taken := func(cluster Cluster) bool {
		other := cmp.Or(
			cluster.Cluster.Find("Service", request.Target.Namespace, name),
			cluster.Cluster.Renamed("Service", request.Target.Namespace, name))
		return other != nil && !ingress.IsClosed(other)
	}
	for n := 2; slices.ContainsFunc(clusters, taken); n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	return name
}

func place(site *ingress.Site, reach ingress.Target, name string, request ingress.ServiceRequest) (routes.Place, error) {
	o := routes.Object{Kind: "Service", Name: name, Target: request.Target, File: request.File}
	if target := ingress.TargetService(site.Cluster, request.Target); target != nil && !target.Templated {
		reach.Layer.Position = target.Doc().Position()
		if site.Cluster.Deployer == deploy.None {
			// Whatever applies the target is likely to take the whole folder.
			o.File = cmp.Or(o.File, path.Join(path.Dir(target.File()), name+".yaml"))
		}
	}
	return routes.Placer{Site: site, Target: reach}.Place(o)
}
