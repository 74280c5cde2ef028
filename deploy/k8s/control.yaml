apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: whitewater-control
  labels: {app.kubernetes.io/component: control}
spec:
  replicas: 3
  serviceName: whitewater-control
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {app.kubernetes.io/component: control}
  template:
    metadata:
      labels: {app.kubernetes.io/component: control}
    spec:
      automountServiceAccountToken: false
      topologySpreadConstraints:
        - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app.kubernetes.io/component: control}}}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app.kubernetes.io/component: control}}}
      containers:
        - name: whitewater
          args: [control, --bind-host, 0.0.0.0]
          ports:
            - {name: raft, containerPort: 7100}
            - {name: bus, containerPort: 7101}
            - {name: routes, containerPort: 7102}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: whitewater-control
spec:
  clusterIP: None
  # Peers must reach a pod before it can become ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: control}
  ports:
    - {name: raft, port: 7100}
    - {name: bus, port: 7101}
    - {name: routes, port: 7102}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: whitewater-control
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: control}
