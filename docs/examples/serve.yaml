# portctl serve on Kubernetes. Put in your image and repo. The Secret holds a key that may push, the git host's key
# and the clients' token:
#   kubectl create namespace portctl
#   ssh-keyscan git.example.com > known_hosts    # compare with the keys that the host publishes
#   openssl rand -hex 32 > api-token
#   kubectl -n portctl create secret generic portctl --from-file=ssh-key=deploy_key --from-file=known_hosts --from-file=api-token
apiVersion: v1
kind: Namespace
metadata:
  name: portctl
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: portctl
  namespace: portctl
spec:
  replicas: 2
  selector:
    matchLabels:
      app: portctl
  template:
    metadata:
      labels:
        app: portctl
    spec:
      automountServiceAccountToken: false
      # The pause below, the queue, a batch, and learning how its push ended.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: portctl
          image: registry.example.com/portctl:VERSION
          args:
            - serve
            - --listen=:8080
            - --api-token-file=/etc/portctl/api-token
            - --repo=ssh://git@git.example.com/platform/infra.git
            - --file=clusters/prod/ingress-public.yaml
            - --ssh-key=/etc/portctl/ssh-key
            - --known-hosts=/etc/portctl/known_hosts
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
          lifecycle:
            # Lets the Service drop this pod before it stops listening. Needs Kubernetes 1.30.
            preStop:
              sleep:
                seconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: secrets
              mountPath: /etc/portctl
              readOnly: true
      volumes:
        - name: secrets
          secret:
            secretName: portctl
            defaultMode: 0440
---
apiVersion: v1
kind: Service
metadata:
  name: portctl
  namespace: portctl
spec:
  selector:
    app: portctl
  ports:
    - name: http
      port: 80
      targetPort: http
