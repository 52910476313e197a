package inventory_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/testkit/layouts"
)

func take(t *testing.T, files layouts.Files) *inventory.Inventory {
	t.Helper()
	taken, err := inventory.New(files.Open(t), inventory.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return taken
}

func object(apiVersion, kind, spec string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: app, namespace: ns}\nspec: %s\n", apiVersion, kind, spec)
}

func deployed(objects string) layouts.Files {
	return layouts.Parse("-- kustomization.yaml --\nresources: [app.yaml]\n-- app.yaml --\n" + objects)
}

func TestDirectPorts(t *testing.T) {
	pods := func(kind, pod string) string { return object("apps/v1", kind, "{template: {spec: "+pod+"}}") }
	gateway := object("networking.istio.io/v1", "Gateway",
		"{selector: {istio: edge}, servers: [{port: {number: 5432, protocol: TCP}, hosts: ['*']}]}")
	route := func(rules string) string {
		return object("networking.istio.io/v1", "VirtualService", "{hosts: [db.example.com], gateways: [app], "+rules+"}")
	}
	const toDB = "route: [{destination: {host: pg.db.svc.cluster.local, port: {number: 5433}}}]"
	edge := func(port string) string {
		return object("v1", "Service", "{type: NodePort, selector: {istio: edge}, ports: [{port: "+port+", nodePort: 31432}]}")
	}
	for name, c := range map[string]struct{ objects, want string }{
		"a ClusterIP Service": {object("v1", "Service", "{ports: [{port: 80}]}"), ""},
		"external addresses":  {object("v1", "Service", "{externalIPs: [192.0.2.1], ports: [{port: 80}]}"), "tcp 80 service ns/app:80"},
		"Tailscale": {
			"apiVersion: v1\nkind: Service\nmetadata: {name: db, annotations: {tailscale.com/expose: 'true'}}\nspec: {ports: [{port: 5432}]}\n",
			"tcp 5432 service db:5432",
		},
		"a host port": {
			pods("DaemonSet", "{containers: [{ports: [{containerPort: 1514, hostPort: 514, protocol: UDP}, {containerPort: 80}]}]}"),
			"udp 514 host ns/app:1514",
		},
		"a host port on loopback": {pods("DaemonSet", "{containers: [{ports: [{containerPort: 1, hostPort: 1, hostIP: 127.0.0.1}]}]}"), ""},
		"the host's network":      {pods("Deployment", "{hostNetwork: true, containers: [{ports: [{containerPort: 3478}]}]}"), "tcp 3478 host ns/app:3478"},
		"Kafka": {
			object("kafka.strimzi.io/v1", "Kafka", "{kafka: {listeners: [{name: in, port: 9092, type: internal}, "+
				"{name: out, port: 9094, type: nodeport, configuration: {bootstrap: {nodePort: 32100}, brokers: [{broker: 0}]}}]}}"),
			"tcp 9094 service ns/app-kafka-out-bootstrap:9094 32100, tcp 9094 service ns/app-kafka-out-0:9094",
		},
		"a Postgres whose template names its port": {
			object("postgresql.cnpg.io/v1", "Cluster", "{managed: {services: {additional: [{serviceTemplate: "+
				"{metadata: {name: lb}, spec: {type: LoadBalancer, ports: [{name: postgres, port: 15432}]}}}]}}}"),
			"tcp 15432 service ns/lb:15432",
		},
		"another Cluster": {object("example.com/v1", "Cluster", "{managed: {services: {additional: [{serviceTemplate: {spec: {type: NodePort}}}]}}}"), ""},
		"Dragonfly": {
			object("dragonflydb.io/v1alpha1", "Dragonfly", "{memcachedPort: 11211, serviceSpec: {type: LoadBalancer}}"),
			"tcp 6379 service ns/app:6379, tcp 11211 service ns/app:11211",
		},
		"MariaDB": {
			object("k8s.mariadb.com/v1alpha1", "MariaDB", "{port: 3307, service: {type: ClusterIP}, primaryService: {type: LoadBalancer}}"),
			"tcp 3307 service ns/app-primary:3307",
		},
		"RabbitMQ with TLS only": {
			object("rabbitmq.com/v1beta1", "RabbitmqCluster", "{override: {service: {spec: {type: LoadBalancer}}}, "+
				"tls: {secretName: s, disableNonTLSListeners: true}, rabbitmq: {additionalPlugins: [rabbitmq_mqtt]}}"),
			"tcp 5671 service ns/app:5671, tcp 8883 service ns/app:8883, tcp 15671 service ns/app:15671, tcp 15691 service ns/app:15691",
		},
		"Istio":                      {gateway + route("tcp: [{"+toDB+"}]"), "tcp 5432 ingress db/pg:5433"},
		"Istio with its Service":     {gateway + edge("5432") + route("tcp: [{"+toDB+"}]"), "tcp 5432 ingress db/pg:5433 31432"},
		"Istio with the port closed": {gateway + edge("80") + route("tcp: [{"+toDB+"}]"), "tcp 80 service ns/app:80 31432"},
		"Istio for another port":     {gateway + route("tcp: [{match: [{port: 1}], "+toDB+"}]"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, p := range take(t, deployed(c.objects)).Ports(inventory.InCluster("")) {
				got = append(got, strings.TrimSuffix(fmt.Sprintf("%s %d %s %s %d", p.Protocol, p.Port, p.Via, p.Target, p.NodePort), " 0"))
				if p.File != "app.yaml" || p.Line == 0 {
					t.Errorf("port %d is at %s:%d", p.Port, p.File, p.Line)
				}
			}
			if strings.Join(got, ", ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestUnread(t *testing.T) {
	release := func(values string) string {
		return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "{chart: {spec: {chart: other}}, values: "+values+"}")
	}
	for name, c := range map[string]struct{ objects, want string }{
		"a chart's load balancer":     {release("{service: {type: LoadBalancer}}"), "type: LoadBalancer"},
		"a chart's host port":         {release("{ports: {dns: {hostPort: 53}}}"), "hostPort"},
		"a chart's route":             {release("{route: {ssh: {kind: TCPRoute}}}"), "kind: TCPRoute"},
		"what is switched off":        {release("{lb: {enabled: false, type: LoadBalancer}, hostNetwork: false, externalIPs: []}"), ""},
		"how load balancing works":    {release("{loadBalancer: {mode: dsr}, nodePort: {enabled: true}}"), ""},
		"a server to connect to":      {release("{database: {hostPort: 'db:5432'}}"), ""},
		"an unknown operator":         {object("example.com/v1", "Database", "{expose: {serviceType: NodePort}}"), "does not know its operator"},
		"a variable port":             {object("v1", "Service", "{type: LoadBalancer, ports: [{port: '${PORT}'}]}"), "a port of Service ns/app"},
		"a variable type":             {object("v1", "Service", "{type: '${TYPE}', ports: [{port: 1}]}"), "the type of Service ns/app"},
		"a server that names no port": {object("apps/v1", "Deployment", "{template: {spec: {hostNetwork: true}}}"), "declares no port"},
	} {
		t.Run(name, func(t *testing.T) {
			got := take(t, deployed(c.objects)).Unread("")
			if c.want == "" && len(got) > 0 || c.want != "" && (len(got) != 1 || !strings.Contains(got[0].Reason, c.want)) {
				t.Errorf("got %v, want %q", got, c.want)
			}
		})
	}
}

func TestQueriesCanBeAskedInAnyOrder(t *testing.T) {
	queries := []func(*inventory.Inventory) any{
		func(r *inventory.Inventory) any { return r.Unread("") },
		func(r *inventory.Inventory) any { return r.Ports(inventory.InCluster("")) },
		func(r *inventory.Inventory) any { return r.DirectPorts(inventory.InCluster("")) },
		func(r *inventory.Inventory) any {
			var counts []int
			for _, file := range r.Files.Paths() {
				counts = append(counts, len(r.CandidatesIn(file)), len(r.Including(file).CandidatesIn(file)))
			}
			return counts
		},
	}
	for seed := range uint64(10) {
		files := layouts.Generate(seed).Files
		shared := take(t, files)
		order := rand.New(rand.NewPCG(seed, 0)).Perm(len(queries))
		for _, i := range slices.Concat(order, order) {
			got, want := fmt.Sprint(queries[i](shared)), fmt.Sprint(queries[i](take(t, files)))
			if got != want {
				t.Fatalf("seed %d, query %d: got %s, and alone %s", seed, i, got, want)
			}
		}
	}
}
