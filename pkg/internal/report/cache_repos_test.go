package report_test

// These repos are for the parts of the cache that the generated layouts leave out.
const (
	webChart = `
-- web/Chart.yaml --
{apiVersion: v2, name: web, version: 1.0.0}
-- web/values.yaml --
port: 2001
other: 2002
type: ClusterIP
-- web/values-prod.yaml --
type: LoadBalancer
port: 2003
-- web/templates/service.yaml --
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: {{ .Values.type }}, ports: [{port: {{ .Values.port }} }, {port: {{ .Values.other }} }]}}
-- web/templates/plain.yaml --
{apiVersion: v1, kind: Service, metadata: {name: plain}, spec: {type: NodePort, ports: [{port: 2004}]}}
`
	argoEnvironments = `
-- envs/Chart.yaml --
{apiVersion: v2, name: envs, version: 1.0.0}
-- envs/values-prod.yaml --
name: prod
other: 2005
-- envs/values-dev.yaml --
name: dev
other: 2006
-- envs/templates/web.yaml --
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web}
spec:
  destination: {name: in-cluster, namespace: web}
  source:
    repoURL: https://example.com/infra.git
    path: web
    helm:
      valueFiles: [values-{{ .Values.name }}.yaml]
      parameters: [{name: other, value: "{{ .Values.other }}"}]
`
	fleetBundles = `
-- repo.yaml --
apiVersion: fleet.cattle.io/v1alpha1
kind: GitRepo
metadata: {name: all, namespace: fleet-default}
spec:
  paths: [web, "apps/*"]
  targets: [{clusterName: prod}, {clusterName: dev}]
-- web/fleet.yaml --
defaultNamespace: web
helm:
  values: {other: 2005}
targetCustomizations:
  - clusterName: prod
    helm: {valuesFiles: [values-prod.yaml]}
-- apps/dns/fleet.yaml --
defaultNamespace: dns
targetCustomizations:
  - clusterName: prod
    yaml: {overlays: [prod]}
-- apps/dns/service.yaml --
{apiVersion: v1, kind: Service, metadata: {name: dns}, spec: {type: LoadBalancer, ports: [{port: 2006}]}}
-- apps/dns/overlays/prod/service.yaml --
{apiVersion: v1, kind: Service, metadata: {name: dns}, spec: {type: LoadBalancer, ports: [{port: 2007}]}}
`
	fluxVariables = `
-- clusters/prod/apps.yaml --
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  path: apps
  sourceRef: {kind: GitRepository, name: flux-system}
  postBuild:
    substituteFrom: [{kind: ConfigMap, name: settings}]
    substitute:
      NAME: web-2001
-- clusters/prod/settings.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: flux-system}
data:
  TYPE: LoadBalancer
  PORT: "2002"
-- apps/release.yaml --
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: "${NAME}", namespace: web}
spec:
  chart: {spec: {chart: app-template, version: 4.1.1}}
  values:
    controllers: {main: {containers: {app: {image: {repository: web, tag: "1"}}}}}
    service:
      main:
        controller: main
        type: ${TYPE}
        ports:
          a: {port: "${PORT}"}
          b: {port: 2003}
`
)
