apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jleakbpf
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
      annotations: # the charts of Pyroscope and Parca look for these
        profiles.grafana.com/memory.scrape: "true"
        profiles.grafana.com/memory.port_name: http
        parca.dev/scrape: "true"
        parca.dev/port: "9464"
    spec:
      hostPID: true
      terminationGracePeriodSeconds: 60 # to save the captures of JVMs that have a suspect
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: agent
          image: localhost/jleakbpf:0.1.0
          args:
            - agent
            - --listen=0.0.0.0:9464
            - --data-dir=/var/lib/jleakbpf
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
          resources:
            requests:
              cpu: 50m
              memory: 256Mi
            limits:
              cpu: "1"
              memory: 1Gi # BPF maps count too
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
      volumes:
        - name: container-names # links, whose names tell each container's pod; the logs are not mounted
          hostPath:
            path: /var/log/containers
            type: Directory
        - name: captures
          hostPath:
            path: /var/lib/jleakbpf
            type: DirectoryOrCreate
