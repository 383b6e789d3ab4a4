{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: jleakbpf
  namespace: {{ quote .Values.namespace.name }}
  labels: {{- toYaml .Values.podMonitor.labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: jleakbpf
  podMetricsEndpoints:
    - port: http
      # The labels namespace, pod and container name the JVM's pod, and must not become the agent's.
      honorLabels: true
      {{- with .Values.podMonitor.interval }}
      interval: {{ quote . }}
      {{- end }}
      {{- with .Values.tokenSecret }}
      authorization:
        credentials:
          name: {{ quote . }}
          key: token
      {{- end }}
      # The dashboard links to a report through these.
      relabelings:
        - sourceLabels: [__meta_kubernetes_namespace]
          targetLabel: agent_namespace
        - sourceLabels: [__meta_kubernetes_pod_name]
          targetLabel: agent_pod
{{- end }}
