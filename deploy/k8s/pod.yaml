# What every pod has in common. kustomization.yaml patches it into each workload, whatever its kind and name.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7080", prometheus.io/path: /metrics}
    spec:
      # Links would arrive as WHITEWATER_ variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: whitewater
          image: whitewater
          envFrom:
            - configMapRef: {name: whitewater}
            - secretRef: {name: whitewater-mesh}
            # Without it, /metrics refuses everyone.
            - secretRef: {name: whitewater-metrics, optional: true}
          readinessProbe:
            httpGet: {path: /readyz, port: 7080}
            periodSeconds: 2
            timeoutSeconds: 2
          # It passes while a node opens its data or catches up, however long that takes.
          livenessProbe:
            httpGet: {path: /livez, port: 7080}
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
