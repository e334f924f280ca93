# docs/operate/kubernetes.md is the guide. No value here is secret.

# The address at which people open the web page, such as https://snowsift.example.org.
url: ""

images:
  # Where `make images` was pushed to. An image is REGISTRY/NAME:TAG.
  registry: ""
  # By default the chart's appVersion.
  tag: ""
  pullSecrets: []

# The names of Secrets that you make.
secrets:
  # SNOWSIFT_TOKEN, SNOWSIFT_ADMIN_TOKEN and the stores' URLs. Each Pod gets only the keys that it needs.
  settings: snowsift
  # tls.crt and tls.key, for callers and browsers.
  tls: snowsift-tls
  # tls.crt, tls.key and ca.crt, for the services. The certificate bears the name snowsift-services.
  mtls: snowsift-mtls

# A ConfigMap whose ca.crt holds the authorities of the stores, the OIDC provider and the trace collector.
siteCA: ""

# Any of docs/reference/settings.md that is no secret, for every Pod.
settings:
  SNOWSIFT_LOG_LEVEL: INFO
  SNOWSIFT_LOG_FORMAT: json

# With neither, each Pod that encodes downloads the model that SNOWSIFT_ENCODER names.
encoder:
  # A PersistentVolumeClaim with the model's folder at `path`. Several nodes read it, so ReadOnlyMany.
  claim: ""
  path: ""
  # Copy the folder from ENCODER_URL in the settings Secret, which has the form of SNOWSIFT_BLOB_URL.
  fromBucket: false

# Needs SNOWSIFT_INTAKE_URL and SNOWSIFT_INBOXES in the settings Secret.
intake:
  enabled: false
  # A ReadWriteMany claim that is mounted at /intake, for inboxes that are not in a bucket.
  claim: ""

# With senders, the entry point takes HL7 v2 on port 2575, with TLS. docs/integrate/mllp.md has their keys.
mllp:
  # Such as {engine: {corpus: ward, certificate: engine.example.org}}.
  senders: {}
  # A ConfigMap whose ca.crt holds the authorities of the senders' certificates.
  clientCA: ""

# Encodes on GPUs. Without it, the embedding Pods encode on their CPUs.
triton:
  enabled: false

backups:
  # A PersistentVolumeClaim. Each backup is a folder in it, and none is ever removed.
  claim: ""
  schedule: "0 2 * * *"
  # The name of one of those folders, to fill empty stores from.
  restore: ""

# The one way in: the page on port 443, and gRPC on 50051. TLS ends in the Pod.
service:
  type: ClusterIP
  annotations: {}

autoscaling:
  # Services scale on this share of their CPU request.
  cpuPercent: 80
  # Workers scale on their queue's length with "keda", or with "external" and a metrics adapter.
  # Otherwise they keep their `replicas`.
  queues: ""

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may reach the entry point. Empty means anyone.
  callers: []
  # Those that may read the metrics: Prometheus, and KEDA.
  monitoring:
    - namespaceSelector: {}
  # Where the stores, the OIDC provider and the trace collector are.
  stores:
    - namespaceSelector: {}
    - ipBlock: { cidr: 10.0.0.0/8 }
    - ipBlock: { cidr: 172.16.0.0/12 }
    - ipBlock: { cidr: 192.168.0.0/16 }
  # Where the Pods that use the blob store get its keys. Empty means "none", and is refused if
  # serviceAccountAnnotations has eks.amazonaws.com/role-arn.
  #   sts     IAM roles for service accounts. It opens port 443 to every address, since STS and S3 have no fixed ones.
  #   agent   EKS Pod Identity. It opens the node's agent, and port 443 for S3.
  #   none    The keys are in the URL, or VPC endpoints of STS and S3 are among `stores`.
  workloadIdentity: ""

# For the Prometheus operator. The Pods bear prometheus.io annotations in any case.
podMonitor:
  enabled: false
  labels: {}

# "[::]" where Pods have only IPv6.
listenHost: 0.0.0.0
# For a cloud's workload identity, in place of keys in SNOWSIFT_BLOB_URL. See networkPolicy.workloadIdentity.
serviceAccountAnnotations: {}
# Set it to null on OpenShift, which picks them itself.
podUser: { runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001 }

# Each of `components` takes these keys, and has these values where it gives none.
defaults:
  replicas: 1
  # Above `replicas`, it scales up to this.
  maxReplicas: 0
  # Threads follow the CPU limit.
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { cpu: "2", memory: 2Gi }
  # The size of /tmp, which holds uploads and a prepared encoder.
  scratch: 20Gi
  nodeSelector: {}
  tolerations: []
  runtimeClassName: ""
  podAnnotations: {}

components:
  entry: { replicas: 2, maxReplicas: 6 }
  ocr:
    maxReplicas: 10
    resources: { requests: { cpu: "2", memory: 2Gi }, limits: { cpu: "2", memory: 4Gi } }
  segmentation: { maxReplicas: 4 }
  embedding:
    replicas: 2
    maxReplicas: 10
    resources: { requests: { cpu: "2", memory: 1Gi } }
  corpus: { replicas: 2 }
  search: {}
  # It holds the corpora under review in memory. docs/explain/benchmarks.md has a sizing table.
  snowball:
    resources: { requests: { cpu: "1", memory: 2Gi }, limits: { cpu: "4", memory: 8Gi } }
  training: {}
  inference:
    replicas: 2
    maxReplicas: 6
    resources: { requests: { cpu: 500m } }
  gwas: {}
  # A worker runs `concurrency` tasks at once. A replica is added for each `tasksPerReplica` in its queue.
  ingest: { concurrency: 6, maxReplicas: 10, tasksPerReplica: 24 }
  score: { concurrency: 2, maxReplicas: 4, tasksPerReplica: 4, resources: { limits: { memory: 8Gi } } }
  # For the deep recipe, give it `image: deep`.
  train:
    concurrency: 1
    maxReplicas: 4
    tasksPerReplica: 1
    resources: { requests: { cpu: "2", memory: 4Gi }, limits: { cpu: "4", memory: 12Gi } }
  intake: { concurrency: 1 }
  # Its GPU limit places it on a GPU node. Where NVIDIA's runtime is not the nodes' default, as on k3s and RKE2, give it
  # `runtimeClassName: nvidia`.
  triton:
    tolerations: [{ key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }]
    resources: { requests: { cpu: "2", memory: 4Gi }, limits: { cpu: "4", memory: 8Gi, nvidia.com/gpu: 1 } }
  # Migration, backup, restore and `helm test`.
  upkeep: {}

# Stores of its own, with one replica each and no TLS. values-trial.yaml turns them on.
trial:
  enabled: false
  storage: 10Gi
  images:
    postgres: postgres:18
    redis: redis:7.2
    opensearch: opensearchproject/opensearch:3.5.0
    s3: chrislusf/seaweedfs:4.18
