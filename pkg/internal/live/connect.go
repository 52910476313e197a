// Package live asks a running cluster whether it has the ports that the repo says. It only reads.
package live

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"portctl/pkg/internal/fault"
)

// requestTimeout is how long the API server may take over one list.
const requestTimeout = 30 * time.Second

// Cluster is one context of a kubeconfig.
type Cluster struct {
	// Context is its name. It is empty for a pod's own account.
	Context string
	server  string
	client  dynamic.Interface
}

// Connect loads a context as kubectl does, and makes sure that its server answers and knows the user.
func Connect(ctx context.Context, kubeconfig, name string) (*Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	// The default rules would move files of old kubectl versions about.
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = kubeconfig, nil, false
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: name})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("it names no cluster")
	}
	c := &Cluster{Context: name}
	if err == nil {
		config.QPS, config.WarningHandler, config.UserAgent, c.server = -1, rest.NoWarnings{}, "portctl", config.Host
		c.client, err = dynamic.NewForConfig(config)
	}
	if err != nil {
		return nil, fault.New(fault.Usage, "cannot use the kubeconfig: %w", err).
			WithHint("give --kubeconfig FILE or set KUBECONFIG, and choose with --context NAME; `kubectl config get-contexts` lists them")
	}
	if raw, err := loader.RawConfig(); err == nil && name == "" {
		c.Context = raw.CurrentContext
	}
	ctx, cancel := context.WithTimeout(quiet(ctx), requestTimeout)
	defer cancel()
	services := schema.GroupVersionResource{Version: "v1", Resource: "services"}
	// A refusal by RBAC still shows that the server is there.
	if _, err := c.client.Resource(services).List(ctx, metav1.ListOptions{Limit: 1}); err != nil && !apierrors.IsForbidden(err) {
		return nil, c.unreachable(err)
	}
	return c, nil
}

func (c *Cluster) String() string {
	if c.Context == "" {
		return "this pod's cluster (" + c.server + ")"
	}
	return "the context " + c.Context + " (" + c.server + ")"
}

func (c *Cluster) unreachable(err error) *fault.Error {
	return fault.New(fault.Failed, "cannot read %s: %w", c, err).WithHint("see whether `kubectl get services` works with that context, or choose another with --context")
}

// quiet keeps client-go's own log off stderr.
func quiet(ctx context.Context) context.Context { return klog.NewContext(ctx, klog.Logger{}) }
