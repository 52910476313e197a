# With --no-auth, the network is the only guard. This admits the namespaces with the label portctl-client: "true".
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: portctl
  namespace: portctl
spec:
  podSelector:
    matchLabels:
      app: portctl
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              portctl-client: "true"
      ports:
        - port: http
