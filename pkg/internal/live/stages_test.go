package live_test

import (
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/fakecluster"
	"portctl/pkg/internal/testkit/gittest"
)

func TestStages(t *testing.T) {
	t.Parallel()
	s := newSite(t, nginxRepo())
	front := fakecluster.Nginx("ingress", postgres)
	pending := strings.Replace(front, "{ip: 127.0.0.1}", "", 1)
	node := "{apiVersion: v1, kind: Node, metadata: {name: a}, status: {addresses: [{type: InternalIP, address: 127.0.0.2}, {type: ExternalIP, address: '::1'}]}}"
	oldPods := "{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, ports: [{name: http}], endpoints: [{}], " +
		"metadata: {name: a, namespace: ingress, labels: {kubernetes.io/service-name: ingress-nginx-controller}}}"
	for name, c := range map[string]struct {
		object, forbid, flags   string
		states, phrase, address string
	}{
		"live":                {states: "ok ok ok ok", address: "127.0.0.1:5432"},
		"a host name":         {object: strings.Replace(front, "ip: 127.0.0.1", "hostname: lb.example.com", 1), states: "ok ok ok ok", address: "lb.example.com:5432"},
		"a host that is none": {object: strings.Replace(front, "ip: 127.0.0.1", "hostname: '$(id)'", 1), states: "ok ok ok ok", phrase: "does not tell"},
		"no port":             {object: fakecluster.Nginx("ingress"), states: "ok waiting waiting ok", phrase: "has no port tcp 5432"},
		"the other protocol":  {object: fakecluster.Nginx("ingress", "udp 5432 db/pg:5432"), states: "ok waiting waiting ok"},
		"no address":          {object: pending, states: "ok waiting ok ok", phrase: "has no address"},
		"an address by flag":  {object: pending, flags: "--address [::1]", states: "ok ok ok ok", address: "[::1]:5432"},
		"old pods":            {object: oldPods, states: "ok waiting ok ok", phrase: "no ready pod", address: "127.0.0.1:5432"},
		"a node port":         {object: strings.NewReplacer("LoadBalancer", "NodePort", "protocol: TCP", "nodePort: 30432").Replace(pending) + "---\n" + node, states: "ok ok ok ok", address: "[::1]:30432"},
		"a suspended release": {object: fakecluster.Nginx("ingress") + "---\n" + release("suspend: true", ready()), states: "failed waiting waiting ok", phrase: "is suspended"},
		"the old target":      {object: fakecluster.Nginx("ingress", "tcp 5432 db/old:5432"), states: "ok ok waiting ok", phrase: "to db/old:5432", address: "127.0.0.1:5432"},
		"no ready endpoint":   {object: database(false), states: "ok ok ok waiting", phrase: "no ready endpoint", address: "127.0.0.1:5432"},
		"a UDP target":        {object: fakecluster.Target("db", "pg", "UDP", 5432, true), states: "ok ok ok failed", phrase: "it has udp 5432", address: "127.0.0.1:5432"},
		"hidden Flux":         {forbid: "kustomizations", states: "unknown ok ok ok", phrase: "RBAC", address: "127.0.0.1:5432"},
		"hidden ConfigMaps":   {forbid: "configmaps", states: "ok ok unknown ok", phrase: "list configmaps in the namespace ingress", address: "127.0.0.1:5432"},
		"hidden endpoints":    {forbid: "endpointslices", states: "ok ok ok unknown", phrase: "RBAC", address: "127.0.0.1:5432"},
		"hidden Services":     {forbid: "services", states: "ok unknown ok unknown", phrase: "RBAC"},
	} {
		t.Run(name, func(t *testing.T) {
			s := site{t, s.repo, fakecluster.Start(t, front, database(true), applied(s.tip()), release("", ready()))}
			s.cluster.Set(c.object)
			s.cluster.Forbid(c.forbid)
			if got := s.status(c.flags, c.states, c.phrase).Ports[0].Address; got != c.address {
				t.Errorf("the address is %q, want %q", got, c.address)
			}
		})
	}
}

func TestServiceByItsLabels(t *testing.T) {
	t.Parallel()
	labelled := func(release, mapping string) string {
		labels := "labels: {app.kubernetes.io/name: ingress-nginx, app.kubernetes.io/component: controller, app.kubernetes.io/instance: " + release + "}"
		return strings.ReplaceAll(fakecluster.Nginx("ingress", mapping), "name: ingress-nginx-", labels+", name: x-"+release+"-")
	}
	s := newSite(t, nginxRepo(), labelled("another", postgres), database(true))
	s.status("", "unknown waiting waiting ok", "lacks the Service ingress/ingress-nginx-controller")
	s.cluster.Set(labelled("ingress-nginx", postgres))
	s.status("", "unknown ok ok ok", "x-ingress-nginx-controller")
}

func TestDrift(t *testing.T) {
	t.Parallel()
	s := newSite(t, nginxRepo(), fakecluster.Nginx("ingress", "udp 53 dns/coredns:53"), database(true))
	s.wantDrift(s.status("", "unknown waiting waiting ok"), "not-in-cluster tcp 5432 db/pg:5432", "not-in-git udp 53 dns/coredns:53")
	table := s.run("status", 7, "the context test", "tcp 5432 is in git, and not live: exposed: waiting").Stdout
	wantPhrases(t, strings.Join(strings.Fields(table), " "), "5432 tcp - db/pg:5432 waiting - unknown waiting waiting ok the Service", "53 udp - dns/coredns:53 not-in-git")
	s.run("status udp 53", 4)
	s.run("status tcp", 2)
}

func TestTakenNodePorts(t *testing.T) {
	t.Parallel()
	values := "controller:\n  service:\n    type: NodePort\n    nodePorts:\n      tcp:\n        \"5432\": 30432\ntcp:\n  \"5432\": db/pg:5432"
	s := newSite(t, fluxRepo(gittest.Files{releaseFile: writtenRelease("ingress-nginx", values)}), fakecluster.Nginx("ingress"), database(true))
	reserved := strings.Fields(s.run("reserve", 0).Stdout)[0]
	s.cluster.Set("{apiVersion: v1, kind: Service, metadata: {name: other, namespace: games}, spec: {ports: [{port: 1, nodePort: 30432}, {port: 2, nodePort: " + reserved + "}]}}")
	report := s.status("", "unknown failed waiting ok", "games/other has taken the node port 30432")
	s.wantDrift(report, "not-in-cluster tcp 5432 db/pg:5432", "node-port-taken "+reserved)
}

func TestHostNetwork(t *testing.T) {
	t.Parallel()
	values := "controller:\n  hostNetwork: true\n  service:\n    enabled: false\ntcp:\n  \"5432\": db/pg:5432"
	s := newSite(t, fluxRepo(gittest.Files{releaseFile: writtenRelease("ingress-nginx", values)}), fakecluster.Nginx("ingress", postgres), database(true))
	const pod = `{apiVersion: v1, kind: Pod, spec: {containers: [{ports: [{hostPort: %d}]}]}, status: {hostIP: 127.0.0.3, conditions: [{type: Ready, status: "True"}]},
  metadata: {name: a, namespace: ingress, labels: {app.kubernetes.io/name: ingress-nginx, app.kubernetes.io/instance: ingress-nginx}}}`
	s.cluster.Set(fmt.Sprintf(pod, 80))
	s.status("", "unknown waiting ok ok", "the pod ingress/a has no port")
	s.cluster.Set(fmt.Sprintf(pod, 5432))
	if got := s.status("", "unknown ok ok ok").Ports[0].Address; got != "127.0.0.3:5432" {
		t.Errorf("the address is %s", got)
	}
}
