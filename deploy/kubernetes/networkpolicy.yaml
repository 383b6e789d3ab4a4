# The agent answers the monitoring namespace, and opens no connection of its own.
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
      ports:
        - port: http
