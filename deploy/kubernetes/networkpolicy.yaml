# The agent answers the monitoring namespace and the API server's proxy, and opens no connection of its own.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jleakbpf
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: jleakbpf
  policyTypes:
    - Ingress
    - Egress
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
        # The API server's tunnel on GKE, and then on AKS. Elsewhere, add the control plane's ipBlock.
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
          podSelector:
            matchLabels:
              k8s-app: konnectivity-agent
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
          podSelector:
            matchLabels:
              app: konnectivity-agent
      ports:
        - port: http
