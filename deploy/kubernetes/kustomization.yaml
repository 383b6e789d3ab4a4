apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: jleakbpf
resources:
  - namespace.yaml
  - daemonset.yaml
  - networkpolicy.yaml
