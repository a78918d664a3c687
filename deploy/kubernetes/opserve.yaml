# Replicas hold no state. To serve models, mount a volume of them at /models.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: opserve
spec:
  replicas: 2
  selector:
    matchLabels: {app: opserve}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app: opserve}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 75 # the sleep, and a drain as long as --timeout
      containers:
        - name: opserve
          image: opserve:0.1.0
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          # A drain refuses new connections, so wait until the Service has stopped sending them.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          # --threads and --memory follow these limits.
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
---
apiVersion: v1
kind: Service
metadata:
  name: opserve
spec:
  selector: {app: opserve}
  ports:
    - {name: http, port: 8080, targetPort: http}
