# With these values the chart renders what deploy/kubernetes does. Install it once in a cluster.

image:
  repository: localhost/jleakbpf # no image is published: build it with `make images`
  tag: "" # the chart's appVersion
imagePullSecrets: []

# The agent's rights amount to root on the node, so it has a namespace of its own, wherever the release is kept.
namespace:
  name: jleakbpf
  create: true # unless it is the release's own

# Further options of `jleakbpf agent`, such as --namespace=shop-*
extraArgs: []

# A Secret in the agent's namespace. Every client must then send the value of its key `token`.
tokenSecret: ""

resources:
  requests:
    cpu: 50m
    memory: 256Mi
  limits:
    cpu: "1"
    memory: 1Gi # BPF maps count too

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
priorityClassName: ""
podAnnotations: {}

# The annotations that the charts of Pyroscope and Parca look for.
profiles:
  pyroscope: true
  parca: true

networkPolicy:
  enabled: true
  # Prometheus and the profilers run in these.
  namespaces:
    - monitoring
  # The API server's proxy, which the dashboard's links go through, comes from these.
  apiServer:
    # The API server's tunnel on GKE, and then on AKS. Elsewhere, give the control plane's ipBlock.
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

# These two need the Prometheus Operator. Give each the labels by which your Prometheus selects it.
podMonitor:
  enabled: false
  labels: {}
  interval: "" # Prometheus's own
prometheusRule:
  enabled: false
  labels: {}
