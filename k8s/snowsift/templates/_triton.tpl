{{/* What sets Triton's container apart. It takes the root. */}}
{{- define "snowsift.triton" -}}
args:
  - --model-repository=/tmp/models
  {{- /* Triton adds the port to the address, so its socket is /tmp/triton:8001. */}}
  - --grpc-address=unix:/tmp/triton
  - --grpc-port=8001
  - --grpc-max-connection-age=120000
  {{- /* HTTP has no TLS, so only the probe reaches it. */}}
  - --http-address=127.0.0.1
  - --http-port=8081
  - --metrics-address={{ .Values.listenHost }}
  - --metrics-port=9090
  - --exit-timeout-secs=10
env:
  - name: SNOWSIFT_TRITON_THREADS
    valueFrom: { resourceFieldRef: { resource: limits.cpu } }
{{- range $probe, $failures := dict "startupProbe" 60 "readinessProbe" 2 "livenessProbe" 4 }}
{{ $probe }}:
  exec: { command: [python3, /opt/snowsift/triton_probe.py, "127.0.0.1:8081"] }
  timeoutSeconds: 25
  failureThreshold: {{ $failures }}
{{- end }}
{{- end }}

{{/* The sidecar that serves Triton's TLS. It takes a list: the root, then the component. */}}
{{- define "snowsift.tritonTls" -}}
{{- $root := first . -}}
name: triton-tls
image: {{ include "snowsift.image" (list $root "embedding") }}
restartPolicy: Always
args: [triton-tls, "/tmp/triton:8001"]
env:
  - { name: SNOWSIFT_LISTEN, value: "{{ $root.Values.listenHost }}:50051" }
  - { name: SNOWSIFT_MTLS_FOLDER, value: /etc/snowsift/mtls }
startupProbe: { tcpSocket: { port: 50051 }, periodSeconds: 2, failureThreshold: 30 }
readinessProbe: { tcpSocket: { port: 50051 } }
{{- $resources := dict "requests" (dict "cpu" "250m" "memory" "128Mi") "limits" (dict "cpu" "1" "memory" "512Mi") }}
{{ include "snowsift.container" (list $root (set (deepCopy (last .)) "resources" $resources)) }}
{{- end }}
