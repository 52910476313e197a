package expose

import (
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/fault"
)

func readText(text string) (*Input, error) {
	return Read([]string{"-"}, strings.NewReader(text), "app")
}

func summary(in *Input) string {
	var wants []string
	for _, w := range in.Wants {
		wants = append(wants, fmt.Sprintf("%s %d %s", w.Protocol, w.Port, w.Target))
	}
	return strings.Join(wants, ", ")
}

func TestReadsWhatListPrints(t *testing.T) {
	in, err := readText(`ports:
  - {port: 53, protocol: udp, status: mapped, target: "dns/coredns:53", cluster: prod, ingress: edge/nginx, file: a.yaml, line: 7}
  - {port: 25, protocol: tcp, status: direct, target: mail/postfix, cluster: prod, file: b.yaml, line: 9}
`)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := summary(in), "udp 53 dns/coredns:53"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

const (
	exposed    = `portctl/expose: "true"`
	service    = "apiVersion: v1\nkind: Service\nmetadata:\n  name: a\n  annotations:\n    " + exposed + "\nspec:\n  ports:\n  - port: 53\n"
	deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: b\n"
	portList   = "ports:\n- {port: 1, protocol: tcp, target: a/b:1}\n"
)

// edited returns the Service with each old text replaced by the new one after it.
func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(service) }

type brokenInput struct {
	text  string
	line  int
	cause string
}

func brokenInputs() []brokenInput {
	return []brokenInput{
		{service + service, 10, `"apiVersion" is there twice`},
		{service + deployment, 10, "twice"},
		{portList + portList, 3, `"ports" is there twice`},
		{deployment + portList, 5, "inside a manifest"},
		{edited("spec:", "  annotations: {}\nspec:"), 7, `"annotations" is there twice`},
		{edited(exposed, exposed+"\n    portctl/expose: 'false'"), 7, "twice"},
		{service + "  ports: [{port: 1}]\n", 10, "twice"},
		{service + "    port: 54\n", 10, "twice"},
		{"ports:\n- {port: 1, status: mapped, status: open}\n", 2, "twice"},
		{"# none\nports:\n", 2, "no value"},
		{"ports:\n-\n", 2, "has no port"},
		{"ports:\n- {port: 1, protocol: tcp, target: a/b:1, nodePort: [30001]}\n", 2, "single value"},
		{`{"kind":"Status","apiVersion":"v1","status":"Failure","code":403}`, 1, "Status"},
		{"kind: List\n", 1, "items is missing"},
		{"kind: List\nitems:\n", 2, "no value"},
		{"kind: List\nItems: []\n", 1, "items is missing"},
		{"kind: List\nitems: {}\n", 2, "not a list"},
		{"kind: List\nitems:\n- error\n", 3, "neither"},
		{"kind: ServiceList\nitems:\n- error\n", 3, "no name"},
		{"kind: List\nitems: []\nmetadata: {continue: abc}\n", 3, "one page"},
		{"kind: List\nitems: []\nmetadata: {annotations: {" + exposed + "}}\n", 3, "no effect"},
		{"kind: list\nitems: []\n", 1, "not a kind"},
		{edited("Service", "service"), 2, "not a kind"},
		{edited("Service", "Servce"), 6, "no effect"},
		{edited("v1", "core/v1"), 6, "no effect"},
		{edited(exposed, "portctl/expose:true"), 6, "not a map"},
		{edited(exposed, "- "+exposed), 6, "not a map"},
		{edited(exposed, "{portctl/expose:true}"), 6, "not an annotation"},
		{edited(exposed, "a: portctl/expose=true"), 6, "as a string"},
		{edited(exposed, "portctl/expose:"), 6, "no such port"},
		{edited(exposed, "portctl/expose: [53]"), 6, "takes a string"},
		{edited("/expose", "/exposed"), 6, "not an annotation"},
		{edited("/expose", "/port"), 6, "not an annotation"},
		{edited("portctl/", "Portctl/"), 6, "not an annotation"},
		{edited("portctl/", "portclt/"), 6, "not an annotation"},
		{edited("portctl/", "portctl.io/"), 6, "not an annotation"},
		{edited("portctl/", "\u00a0portctl/"), 6, "not an annotation"},
		{edited("annotations", "labels"), 6, "no effect"},
		{edited("annotations", "annotation"), 6, "no effect"},
		{edited("    portctl", "  portctl"), 6, "no effect"},
		{edited("annotations", "labels", "portctl/", "nodeport-proxy.k8s.io/"), 6, "no effect"},
		{edited("portctl/", "nodeport-proxy.k8s.io/", "- port: 53", ""), 6, "no ports"},
		{edited("portctl/", "nodeport-proxy.k8s.io/") + "    protocol: tcp\n", 9, "not a protocol"},
		{service + "---\n" + deployment + "  annotations: {" + exposed + "}\n", 15, "no effect"},
		{"apiVersion: v1\nkind: Service\nmetadata:\n", 1, "no name"},
	}
}

func TestBrokenInputIsRefusedAtItsLine(t *testing.T) {
	for _, c := range brokenInputs() {
		for _, text := range []string{c.text, "\ufeff" + strings.ReplaceAll(c.text, "\n", "\r\n")} {
			_, err := readText(text)
			if err == nil {
				t.Errorf("%q was taken", text)
			} else if e := fault.From(err); e.Kind != fault.Usage || e.Line != c.line || e.Hint == "" || !strings.Contains(e.Error(), c.cause) {
				t.Errorf("%q: got %q, want line %d and %q", text, e, c.line, c.cause)
			}
		}
	}
}

func TestHarmlessOdditiesPass(t *testing.T) {
	const release = "  labels: {app.kubernetes.io/instance: r}\n"
	for text, notes := range map[string]int{
		"%YAML 1.2\n---\n" + service:                                                     0,
		service + "---\nports: []\nunread: []\n":                                         0,
		service + "---\nkind: List\nitems: []\n":                                         0,
		service + "---\napiVersion: example.com/v1\nkind: Status\nmetadata: {name: a}\n": 0,
		service + "---\nkind: EndpointSlice\nmetadata: {name: a}\nports: [{port: 1}]\n":  0,
		service + "---\n" + deployment + "image: portctl/server:1\n":                     0,
		service + "---\n" + deployment + "  labels: {a: b, a: b}\n":                      1,
		edited("spec:", "  labels: {a: b, a: b}\nspec:"):                                 1,
		edited("spec:", "  managedFields: {f:portctl/expose: }\nspec:"):                  0,
		service + "---\n" + edited("Service", "ConfigMap"):                               0,

		"common: &a {" + exposed + "}\n" + edited(exposed, "<<: *a"):                                        0,
		deployment + release + "  annotations: {" + exposed + "}\n---\n" + edited("spec:", release+"spec:"): 0,
	} {
		in, err := readText(text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := summary(in); got != "tcp 0 app/a:53" || len(in.Notes) != notes {
			t.Errorf("%q: got %q with the notes %q", text, got, in.Notes)
		}
	}
}

// FuzzRead reads any text. A refusal must explain itself, what is taken must be whole, and the
// text must not hide a Service that comes before it.
func FuzzRead(f *testing.F) {
	for _, c := range brokenInputs() {
		f.Add(c.text)
	}
	f.Add(service)
	f.Add(portList)
	f.Add(`{"kind":"ServiceList","items":[{"metadata":{"name":"a","annotations":{"portctl\/expose":"d=5"}},"spec":{"ports":[{"name":"d","port":1}]}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, before := range []string{"", service + "status: {}\n"} {
			in, err := readText(before + text)
			if err != nil {
				e := fault.From(err)
				if e.Kind != fault.Usage && e.Kind != fault.BadFile || e.File == "" || e.Hint == "" || strings.ContainsAny(e.Error(), "\r\n") {
					t.Fatalf("unexplained: %q", err)
				}
				continue
			}
			for _, w := range in.Wants {
				if w.Protocol == "" || w.Target.Service == "" || w.Line < 1 {
					t.Fatalf("incomplete: %+v", w)
				}
			}
			if before != "" && !strings.HasPrefix(summary(in), "tcp 0 app/a:53") {
				t.Fatalf("the Service is lost: %q", summary(in))
			}
		}
	})
}

// Wherever the input is cut, it is refused or still asks for the Service's port.
func TestInputThatIsCutOff(t *testing.T) {
	for end := 1; end < len(service)-len("53\n"); end++ {
		if in, err := readText(service[:end]); err == nil && len(in.Wants) == 0 {
			t.Errorf("%q asks for nothing", service[:end])
		}
	}
}
