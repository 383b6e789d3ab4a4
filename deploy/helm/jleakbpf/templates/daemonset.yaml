apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jleakbpf
  namespace: {{ quote .Values.namespace.name }}
  labels:
    app.kubernetes.io/name: jleakbpf
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: jleakbpf
  template:
    metadata:
      labels:
        app.kubernetes.io/name: jleakbpf
      {{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
      {{- if .Values.profiles.pyroscope }}
      {{- $annotations = merge $annotations (dict "profiles.grafana.com/memory.scrape" "true" "profiles.grafana.com/memory.port_name" "http") }}
      {{- end }}
      {{- if .Values.profiles.parca }}
      {{- $annotations = merge $annotations (dict "parca.dev/scrape" "true" "parca.dev/port" "9464") }}
      {{- end }}
      annotations: {{- toYaml $annotations | nindent 8 }}
    spec:
      hostPID: true
      terminationGracePeriodSeconds: 60 # to save the captures of JVMs that have a suspect
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: agent
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          args:
            - agent
            - --listen=0.0.0.0:9464
            - --data-dir=/var/lib/jleakbpf
            {{- if .Values.tokenSecret }}
            - --token-file=/etc/jleakbpf/token
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: http
              containerPort: 9464
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6 # a restart forgets every object seen so far
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            runAsUser: 0 # added capabilities reach no other user
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
              add:
                - SYS_ADMIN # load BPF programs and open uprobes
                - SYS_PTRACE # read a JVM's memory
                - DAC_READ_SEARCH # open another user's libjvm.so through /proc
            seccompProfile:
              type: RuntimeDefault
            appArmorProfile:
              type: Unconfined # the default profile keeps a container from reading processes outside it
          volumeMounts:
            - name: container-names
              mountPath: /var/log/containers
              readOnly: true
            - name: captures
              mountPath: /var/lib/jleakbpf
            {{- if .Values.tokenSecret }}
            - name: token
              mountPath: /etc/jleakbpf
              readOnly: true
            {{- end }}
      volumes:
        - name: container-names # links, whose names tell each container's pod; the logs are not mounted
          hostPath:
            path: /var/log/containers
            type: Directory
        - name: captures
          hostPath:
            path: /var/lib/jleakbpf
            type: DirectoryOrCreate
        {{- with .Values.tokenSecret }}
        - name: token
          secret:
            secretName: {{ quote . }}
        {{- end }}
