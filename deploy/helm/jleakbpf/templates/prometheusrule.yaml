{{- if .Values.prometheusRule.enabled }}
{{- $rules := .Files.Get "files/alerts.yaml" | fromYaml }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: jleakbpf
  namespace: {{ quote .Values.namespace.name }}
  labels: {{- toYaml .Values.prometheusRule.labels | nindent 4 }}
spec:
  groups: {{- required "files/alerts.yaml holds no rules. Make it a link to deploy/prometheus/alerts.yaml, or a copy." $rules.groups | toYaml | nindent 4 }}
{{- end }}
