# For trying Snowsift on a small cluster, through `kubectl port-forward`. Not for patient data.
url: https://localhost:8051
trial: { enabled: true }

defaults:
  resources:
    requests: &small { cpu: 50m, memory: 256Mi }

components:
  entry: &one { replicas: 1, maxReplicas: 0, resources: { requests: *small } }
  ocr: *one
  segmentation: *one
  embedding: *one
  corpus: *one
  snowball: *one
  inference: *one
  train: *one
