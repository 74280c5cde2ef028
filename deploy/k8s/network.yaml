# Members may call each other and DNS. Whatever no policy here allows is refused.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: whitewater-members
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: whitewater}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/name: whitewater}}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
# Every member uses the bus. Only voters replicate.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: whitewater-control
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: control}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: whitewater}}
      ports: [{port: 7101}]
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/component: control}}
      ports: [{port: 7100}, {port: 7102}]
---
# The autoscaler has no way to the data.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: whitewater-data
spec:
  podSelector:
    matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: [storage, index]}]
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: whitewater}, matchExpressions: [{key: app.kubernetes.io/component, operator: NotIn, values: [autoscaler]}]}
      ports: [{port: 7090}, {port: 7091}]
---
# The API is open to anyone with a key. Add a "from" to narrow that.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: whitewater-gateway
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: gateway}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 7070}]
---
# The API server, whose address differs from cluster to cluster.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: whitewater-autoscaler
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: autoscaler}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}, {port: 6443}]
---
# Prometheus, in a namespace that is labelled for it. It needs the key too. Traces may go to the same namespace.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: whitewater-metrics
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: whitewater}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {whitewater-scraper: "true"}}
      ports: [{port: 7080}]
  egress:
    - to:
        - namespaceSelector: {matchLabels: {whitewater-scraper: "true"}}
      ports: [{port: 4317}, {port: 4318}]
