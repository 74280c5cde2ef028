apiVersion: apps/v1
kind: Deployment
metadata:
  name: whitewater-pipes
  labels: {app.kubernetes.io/component: pipes}
spec:
  # No replicas: the autoscaler sets them, and an apply must not undo that.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/component: pipes}
  template:
    metadata:
      labels: {app.kubernetes.io/component: pipes}
    spec:
      automountServiceAccountToken: false
      topologySpreadConstraints:
        - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app.kubernetes.io/component: pipes}}}
      containers:
        - name: whitewater
          args: [pipes]
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: whitewater-pipes
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: pipes}
