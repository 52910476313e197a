package report

import (
	"cmp"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/workspace"
)

// Inventory is what ListAll shows of one revision, with what it takes to compare two.
type Inventory struct {
	Listing
	Repo *workspace.Repo
	// Unmatched says why the flags name nothing in this revision, or is nil.
	Unmatched error

	loads map[[2]string]bool
}

// TakeInventory is ListAll for a revision that need not have the ingress that the flags name.
func TakeInventory(files *repofiles.Files, where workspace.Where, env workspace.Env) (*Inventory, error) {
	r, err := workspace.OpenRepo(files, where, env)
	if err != nil {
		return nil, err
	}
	inventory := &Inventory{Repo: r}
	if inventory.Listing, err = ListEach(r, where.File == "" && where.Name == ""); err == nil {
		return inventory, nil
	}
	inventory.Unread = r.Deployment.Unread()
	switch f := fault.From(err); f.Kind {
	case fault.Failed:
		return nil, err
	case fault.Usage:
		inventory.Unmatched = err
	default:
		inventory.Unread = append(inventory.Unread, manifest.UnreadFor(cmp.Or(f.File, where.File), err))
	}
	return inventory, nil
}

// Loads reports whether a cluster has an ingress of that name which can be read.
func (i *Inventory) Loads(cluster, name string) bool {
	if i.loads == nil {
		i.loads = map[[2]string]bool{}
		all, _ := i.Repo.Ingresses() // flags that leave none leave none to load
		for _, c := range all {
			if _, err := i.Repo.Load(c); err == nil {
				i.loads[[2]string{c.Reach[0].Cluster.Name, c.Reach[0].FullName()}] = true
			}
		}
	}
	return i.loads[[2]string{cluster, name}]
}
