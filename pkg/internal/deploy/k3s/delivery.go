package k3s

import (
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
)

// deliverFolder says what k3s does with its manifests folder. It applies each file by itself, and tries again.
func deliverFolder(folder *manifest.Folder) *manifest.Folder {
	folder.Deliver = func(*manifest.Object) manifest.Delivery {
		return manifest.Delivery{
			What: folder.What, At: folder.At, Prune: manifest.PrunesWithinFile,
			NoPrune: manifest.Reason{Why: "k3s and RKE2 do not prune the objects of a deleted file", At: folder.At},
		}
	}
	return folder
}

// deliverRelease says what the Helm controller does with a HelmChart or a HelmChartConfig.
func deliverRelease(o *manifest.Object) manifest.Deliver {
	return func(*manifest.Object) manifest.Delivery {
		d := manifest.Delivery{What: "the " + o.String(), At: o.Doc().Position(), By: o, Prune: manifest.Prunes}
		switch setting := o.Doc().Get("spec", "serverSide"); {
		case helm.IsTrue(setting):
			d.Apply = manifest.ServerSide
		case !helm.Enabled(setting, true):
			d.Apply = manifest.ClientSide
		}
		return d
	}
}
