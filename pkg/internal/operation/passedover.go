package operation

import (
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/rules"
)

// refusePassedOver refuses a new mapping in a file that the repo shows its deployer to pass over.
func (c *change) refusePassedOver() error {
	in := c.In()
	reason := c.w.Deployment.PassedOver(in.File)
	if reason == "" || in.Cluster.Deployer != deploy.None || slices.Contains(c.Allow, rules.NoEffect) ||
		len(ingress.Diff(c.w.AsRead.In(), in).Written()) == 0 {
		return nil
	}
	return fault.New(fault.Refused, "this would have no effect: %s [%s]", reason, rules.NoEffect).In(in.Position).
		WithHint("write to a file that `portctl ingresses` lists")
}
