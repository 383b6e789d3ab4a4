{{- if and .Values.namespace.create (ne .Values.namespace.name .Release.Namespace) }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote .Values.namespace.name }}
  labels:
    # No stricter level admits hostPID, host paths or these capabilities.
    pod-security.kubernetes.io/enforce: privileged
{{- end }}
