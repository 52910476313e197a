package flux

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// account returns the service account as which a Kustomization is applied. It has no name for Flux's own.
func (v *view) account(ks *manifest.Object) manifest.ID {
	name := ks.Doc().Get("spec", "serviceAccountName").Text()
	if name == "" {
		name, _ = v.flag("kustomize-controller", "--default-service-account")
	}
	if settings := v.instance().Get("cluster"); name == "" && settings.Get("multitenant").Text() == "true" {
		name = cmp.Or(settings.Get("tenantDefaultServiceAccount").Text(), "default")
	}
	return manifest.ID{Kind: "ServiceAccount", Namespace: ks.Namespace, Name: name}
}

// forbids says why an account may not create an object. One that the repo binds to nothing may be bound elsewhere.
func (v *view) forbids(account, id manifest.ID) manifest.Reason {
	var reason manifest.Reason
	for _, binding := range slices.Concat(v.cluster.Objects("RoleBinding"), v.cluster.Objects("ClusterRoleBinding")) {
		if !binds(binding, account) {
			continue
		}
		role := binding.Doc().Get("roleRef")
		applies := binding.Kind == "ClusterRoleBinding" || binding.InNamespace(id.Namespace)
		if applies && v.grants(role, binding.Namespace, id) {
			return manifest.Reason{}
		}
		if applies || reason.IsZero() {
			reason = manifest.Reason{
				Why: fmt.Sprintf("it is applied as the service account %s, and the %s to %s does not let that create a %s in the namespace %s",
					account.FullName(), binding.ID, role.Get("name").Text(), id.Kind, id.Namespace),
				Remedy: "bind the account to a role that may", At: role.Position(),
			}
		}
	}
	return reason
}

func binds(binding *manifest.Object, account manifest.ID) bool {
	if !binding.Mentions(account.Name) && !binding.Mentions("system:") && !binding.Mentions("${") {
		return false
	}
	groups := []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + account.Namespace}
	return slices.ContainsFunc(binding.Doc().Get("subjects").Items(), func(subject *yamledit.Node) bool {
		switch name := subject.Get("name").Text(); subject.Get("kind").Text() {
		case "Group":
			return slices.Contains(groups, name)
		case "User":
			return name == "system:serviceaccount:"+account.Namespace+":"+account.Name
		default:
			// Kustomize moves a subject along with its account, and portctl does not.
			namespace := cmp.Or(subject.Get("namespace").Text(), binding.Namespace)
			return name == account.Name && (namespace == account.Namespace || !binding.NamespaceSet.IsZero())
		}
	})
}

// grants reports whether a role lets an object be created. One that the repo does not show may.
func (v *view) grants(ref *yamledit.Node, namespace string, id manifest.ID) bool {
	kind, name := ref.Get("kind").Text(), ref.Get("name").Text()
	if kind == "ClusterRole" && slices.Contains([]string{"admin", "edit", "view"}, name) {
		return name != "view" && (id.Group == "" || v.aggregatedInto(name, id))
	}
	for _, role := range v.cluster.Objects(kind) {
		if role.Name == name && (kind == "ClusterRole" || role.InNamespace(namespace)) {
			return role.Doc().Get("aggregationRule") != nil || allows(role, id)
		}
	}
	return true
}

// aggregatedInto reports whether the repo adds the object's kind to the built-in role admin or edit.
func (v *view) aggregatedInto(builtIn string, id manifest.ID) bool {
	const label = "rbac.authorization.k8s.io/aggregate-to-"
	return slices.ContainsFunc(v.cluster.Objects("ClusterRole"), func(role *manifest.Object) bool {
		has := func(name string) bool { return role.Doc().Get("metadata", "labels", label+name).Text() == "true" }
		return role.Mentions(label) && (has(builtIn) || has("edit")) && allows(role, id)
	})
}

func allows(role *manifest.Object, id manifest.ID) bool {
	resource := strings.ToLower(id.Kind) + "s"
	if stem, found := strings.CutSuffix(resource, "cys"); found {
		resource = stem + "cies"
	}
	return slices.ContainsFunc(role.Doc().Get("rules").Items(), func(rule *yamledit.Node) bool {
		lists := func(field, want string) bool {
			return slices.ContainsFunc(rule.Get(field).Items(), func(n *yamledit.Node) bool {
				return n.Text() == want || n.Text() == "*"
			})
		}
		return lists("apiGroups", id.Group) && lists("resources", resource) && lists("verbs", "create")
	})
}
