apiVersion: v1
kind: Namespace
metadata:
  name: jleakbpf
  labels:
    # No stricter level admits hostPID, host paths or these capabilities.
    pod-security.kubernetes.io/enforce: privileged
