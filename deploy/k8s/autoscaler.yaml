apiVersion: apps/v1
kind: Deployment
metadata:
  name: whitewater-autoscaler
  labels: {app.kubernetes.io/component: autoscaler}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: autoscaler}
  template:
    metadata:
      labels: {app.kubernetes.io/component: autoscaler}
    spec:
      serviceAccountName: whitewater-autoscaler
      automountServiceAccountToken: true
      containers:
        - name: whitewater
          args: [autoscaler, --driver, kubernetes]
          env:
            # What each service requests. They have no CPU limit, so cannot tell.
            - {name: WHITEWATER_STORAGE_CORES, value: "2"}
            - {name: WHITEWATER_INDEX_CORES, value: "2"}
            - {name: WHITEWATER_PIPES_CORES, value: "2"}
            - {name: WHITEWATER_GATEWAY_CORES, value: "2"}
          resources:
            requests: {cpu: "50m", memory: 128Mi}
            limits: {memory: 128Mi}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: whitewater-autoscaler
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: whitewater-autoscaler
rules:
  - apiGroups: [apps]
    resources: [statefulsets/scale]
    resourceNames: [whitewater-storage, whitewater-index]
    verbs: [get, update]
  - apiGroups: [apps]
    resources: [deployments/scale]
    resourceNames: [whitewater-gateway, whitewater-pipes]
    verbs: [get, update]
  # The volumes of the pods that it may drain: those above the first three, up to its default maximum.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    resourceNames:
      - data-whitewater-storage-3
      - data-whitewater-storage-4
      - data-whitewater-storage-5
      - data-whitewater-storage-6
      - data-whitewater-storage-7
      - data-whitewater-storage-8
      - data-whitewater-storage-9
      - data-whitewater-storage-10
      - data-whitewater-storage-11
      - data-whitewater-index-3
      - data-whitewater-index-4
      - data-whitewater-index-5
      - data-whitewater-index-6
      - data-whitewater-index-7
      - data-whitewater-index-8
      - data-whitewater-index-9
      - data-whitewater-index-10
      - data-whitewater-index-11
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: whitewater-autoscaler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: whitewater-autoscaler}
subjects:
  - {kind: ServiceAccount, name: whitewater-autoscaler}
