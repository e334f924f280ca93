{{/* What sets Triton's container apart. It takes the root. */}}
{{- define "snowsift.triton" -}}
args:
  - --model-repository=/tmp/models
  - --grpc-address={{ .Values.listenHost }}
  - --grpc-port=50051
  - --grpc-max-connection-age=120000
  - --grpc-use-ssl-mutual=true
  - --grpc-server-cert=/etc/snowsift/mtls/tls.crt
  - --grpc-server-key=/etc/snowsift/mtls/tls.key
  - --grpc-root-cert=/etc/snowsift/mtls/ca.crt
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
