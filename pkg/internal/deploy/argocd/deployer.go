package argocd

import (
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
)

// Deployer is Argo CD, in whichever clusters it runs.
type Deployer struct {
	*ArgoCD
	graph *kustomize.Graph
	// secrets are those of clusters that are written anywhere in the repo.
	secrets []*manifest.Object
	// projects are the AppProjects in the repo, whether or not anything applies them.
	projects []*manifest.Object
}

// NewDeployer returns Argo CD for one reading of a repo.
func NewDeployer(reader *manifest.Reader, graph *kustomize.Graph) *Deployer {
	return &Deployer{ArgoCD: New(reader, nil), graph: graph}
}

// Follows reports whether the object is an Application or an ApplicationSet.
func (d *Deployer) Follows(o *manifest.Object) bool { return IsApplication(o) || IsApplicationSet(o) }

// Waits reports whether the object may need the Secrets that describe clusters.
func (d *Deployer) Waits(_ *deploy.Cluster, o *manifest.Object) bool {
	return IsApplicationSet(o) && o.Mentions("clusters")
}

// Apply builds Applications, and generates those of ApplicationSets.
func (d *Deployer) Apply(in *deploy.Cluster, objects []*manifest.Object) []deploy.Applied {
	var all []deploy.Applied
	secrets := d.secretsFor(in)
	for _, o := range objects {
		if IsApplicationSet(o) {
			all = append(all, deploy.Applied{Output: d.Generate(o, secrets)})
			continue
		}
		app, out := d.Build(o)
		applied := deploy.Applied{Output: out, Tool: deploy.ArgoCD, App: &app}
		if name := Destination(o, secrets); name != InCluster {
			applied.Cluster = name
		}
		d.deliver(in, &app, out, applied.Cluster)
		all = append(all, applied)
	}
	return all
}

// secretsFor returns those that describe clusters to the Argo CD in a cluster. Where it gets none from a deployer,
// those in the repo are applied by hand.
func (d *Deployer) secretsFor(in *deploy.Cluster) []*manifest.Object {
	var secrets []*manifest.Object
	for _, kind := range secretKinds() {
		secrets = append(secrets, in.Objects(kind)...)
	}
	secrets = slices.DeleteFunc(secrets, func(o *manifest.Object) bool { return !o.Mentions(secretTypeLabel) })
	if len(describedClusters(secrets)) == 0 {
		return d.secrets
	}
	return secrets
}
