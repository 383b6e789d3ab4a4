{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jleakbpf
  namespace: {{ quote .Values.namespace.name }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: jleakbpf
  policyTypes:
    - Ingress
    - Egress
  {{- /* A rule with an empty `from` would admit everyone. */}}
  {{- if or .Values.networkPolicy.namespaces .Values.networkPolicy.apiServer }}
  ingress:
    - from:
        {{- range .Values.networkPolicy.namespaces }}
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ quote . }}
        {{- end }}
        {{- with .Values.networkPolicy.apiServer }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      ports:
        - port: http
  {{- end }}
{{- end }}
