# The least that status and --wait need. `ingress` stands for the ingress's namespace.
# Leave out the rules for what the cluster does not run. Without watch, a wait lists again every second.
apiVersion: v1
kind: ServiceAccount
metadata: {name: portctl, namespace: ci}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: portctl-status}
rules:
  # Nodes only give the address of a NodePort ingress.
  - {apiGroups: [""], resources: [services, nodes], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [source.toolkit.fluxcd.io], resources: [gitrepositories], verbs: [list, watch]}
  - {apiGroups: [kustomize.toolkit.fluxcd.io], resources: [kustomizations], verbs: [list, watch]}
  - {apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [list, watch]}
  - {apiGroups: [argoproj.io], resources: [applications], verbs: [list, watch]}
  - {apiGroups: [traefik.io, traefik.containo.us], resources: [ingressroutetcps, ingressrouteudps], verbs: [list, watch]}
  - apiGroups: [gateway.networking.k8s.io, gateway.networking.x-k8s.io]
    resources: [gateways, listenersets, xlistenersets, tcproutes, udproutes, tlsroutes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: portctl-status}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: portctl-status}
subjects: [{kind: ServiceAccount, name: portctl, namespace: ci}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: portctl-status, namespace: ingress}
rules:
  # ConfigMaps are for ingress-nginx, and pods for Traefik and for an ingress on the host's network or ports.
  - {apiGroups: [""], resources: [configmaps, pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: portctl-status, namespace: ingress}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: portctl-status}
subjects: [{kind: ServiceAccount, name: portctl, namespace: ci}]
