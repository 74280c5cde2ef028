apiVersion: apps/v1
kind: Deployment
metadata:
  name: whitewater-gateway
  labels: {app.kubernetes.io/component: gateway}
spec:
  # No replicas: the autoscaler sets them, and an apply must not undo that.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/component: gateway}
    spec:
      automountServiceAccountToken: false
      topologySpreadConstraints:
        - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app.kubernetes.io/component: gateway}}}
      containers:
        - name: whitewater
          args: [gateway]
          env:
            - name: WHITEWATER_ADMIN_API_KEY
              valueFrom: {secretKeyRef: {name: whitewater-admin, key: api-key}}
            # For the cluster's own network. A certificate, once you give one, takes its place.
            - {name: WHITEWATER_PLAIN_HTTP, value: "true"}
          ports:
            - {name: api, containerPort: 7070}
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 2Gi}
          # Load balancers take a moment to hear that a pod is going.
          lifecycle:
            preStop: {sleep: {seconds: 5}}
---
apiVersion: v1
kind: Service
metadata:
  name: whitewater-gateway
spec:
  selector: {app.kubernetes.io/component: gateway}
  ports:
    - {name: api, port: 7070}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: whitewater-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
