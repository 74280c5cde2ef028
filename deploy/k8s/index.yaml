apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: whitewater-index
  labels: {app.kubernetes.io/component: index}
spec:
  # No replicas: the autoscaler sets them, and an apply must not undo that.
  serviceName: whitewater-index
  podManagementPolicy: Parallel
  minReadySeconds: 10
  # Anything may lower the replicas. The autoscaler deletes a volume itself, once it has drained the node.
  persistentVolumeClaimRetentionPolicy: {whenScaled: Retain, whenDeleted: Retain}
  selector:
    matchLabels: {app.kubernetes.io/component: index}
  template:
    metadata:
      labels: {app.kubernetes.io/component: index}
    spec:
      automountServiceAccountToken: false
      topologySpreadConstraints:
        - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app.kubernetes.io/component: index}}}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app.kubernetes.io/component: index}}}
      containers:
        - name: whitewater
          args: [index]
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: "metadata.name"}}
            - {name: WHITEWATER_ADVERTISE_ADDR, value: "$(POD).whitewater-index:7091"}
          ports:
            - {name: index, containerPort: 7091}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: whitewater-index
spec:
  clusterIP: None
  # Peers must reach a pod before it can become ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: index}
  ports:
    - {name: index, port: 7091}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: whitewater-index
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: index}
