# A Riverbed on Kubernetes. It needs an image and two Secrets, which docs/deploy.md makes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: whitewater
labels:
  - pairs: {app.kubernetes.io/name: whitewater}
    includeSelectors: true

resources:
  - control.yaml
  - storage.yaml
  - index.yaml
  - pipes.yaml
  - gateway.yaml
  - autoscaler.yaml
  - network.yaml

patches:
  - path: pod.yaml
    target: {kind: StatefulSet|Deployment}

configMapGenerator:
  - name: whitewater
    literals:
      - WHITEWATER_CONTROL_NODES=whitewater-control-0=whitewater-control-0.whitewater-control:7100,whitewater-control-1=whitewater-control-1.whitewater-control:7100,whitewater-control-2=whitewater-control-2.whitewater-control:7100
