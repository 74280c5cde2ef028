apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: whitewater-storage
  labels: {app.kubernetes.io/component: storage}
spec:
  # No replicas: the autoscaler sets them, and an apply must not undo that.
  serviceName: whitewater-storage
  podManagementPolicy: Parallel
  minReadySeconds: 10
  # Anything may lower the replicas. The autoscaler deletes a volume itself, once it has drained the node.
  persistentVolumeClaimRetentionPolicy: {whenScaled: Retain, whenDeleted: Retain}
  selector:
    matchLabels: {app.kubernetes.io/component: storage}
  template:
    metadata:
      labels: {app.kubernetes.io/component: storage}
    spec:
      automountServiceAccountToken: false
      topologySpreadConstraints:
        - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app.kubernetes.io/component: storage}}}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app.kubernetes.io/component: storage}}}
      containers:
        - name: whitewater
          args: [storage]
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: "metadata.name"}}
            - {name: WHITEWATER_ADVERTISE_ADDR, value: "$(POD).whitewater-storage:7090"}
            # Empty unless the cluster copies its nodes' zone labels to pods.
            - name: WHITEWATER_FAILURE_DOMAIN
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}}
          ports:
            - {name: storage, containerPort: 7090}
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
          requests: {storage: 200Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: whitewater-storage
spec:
  clusterIP: None
  # Peers must reach a pod before it can become ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: storage}
  ports:
    - {name: storage, port: 7090}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: whitewater-storage
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: storage}
