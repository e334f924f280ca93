{{- define "snowsift.trialStores" -}}
{{- if .Values.trial.enabled -}}
postgres:
  port: 5432
  user: 999
  memory: 256Mi
  {{- /* Its error lines can quote a row, and `log` ranks above `error`. */}}
  args: [postgres, --max_connections=300, --log_min_messages=log, --log_min_error_statement=panic]
  env: { POSTGRES_USER: snowsift, POSTGRES_PASSWORD: $(STORE_PASSWORD), PGDATA: /data/postgres }
redis:
  port: 6379
  user: 999
  memory: 64Mi
  command: [redis-server]
  args: [--dir, /data, --appendonly, "yes", --maxmemory-policy, noeviction, --requirepass, $(STORE_PASSWORD)]
opensearch:
  port: 9200
  user: 1000
  memory: 1Gi
  env:
    discovery.type: single-node
    path.data: /data
    node.store.allow_mmap: "false"
    DISABLE_INSTALL_DEMO_CONFIG: "true"
    DISABLE_SECURITY_PLUGIN: "true"
    OPENSEARCH_JAVA_OPTS: -Xms512m -Xmx512m
s3:
  port: 8333
  user: 1000
  memory: 256Mi
  command: [weed]
  args:
    - -logtostderr
    - server
    - -dir=/data
    - -ip=127.0.0.1
    - -ip.bind=127.0.0.1
    - -master.telemetry=false
    - -master.volumeSizeLimitMB=1024
    - -volume.max=200
    - -s3
    - -s3.ip.bind={{ .Values.listenHost }}
    - -s3.port.iceberg=0
  env: { AWS_ACCESS_KEY_ID: snowsift, AWS_SECRET_ACCESS_KEY: $(STORE_PASSWORD) }
{{- end }}
{{- end }}

{{- range $name, $store := include "snowsift.trialStores" . | fromYaml }}
{{- $named := list $ $name }}
---
apiVersion: v1
kind: Service
metadata: {{- include "snowsift.metadata" $named | nindent 2 }}
spec:
  clusterIP: None
  selector: {{ include "snowsift.selector" $named }}
  ports: [{ port: {{ $store.port }} }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "snowsift.metadata" $named | nindent 2 }}
spec:
  serviceName: {{ include "snowsift.id" $named }}
  selector:
    matchLabels: {{ include "snowsift.selector" $named }}
  template:
    metadata:
      labels: {{ include "snowsift.selector" $named }}
    spec:
      {{- $user := dict "runAsUser" $store.user "runAsGroup" $store.user "fsGroup" $store.user }}
      {{- include "snowsift.restrictedPod" (list $ $user) | nindent 6 }}
      containers:
        - name: {{ $name }}
          image: {{ get $.Values.trial.images $name }}
          {{- with pick $store "command" "args" }}{{ toYaml . | nindent 10 }}{{ end }}
          env:
            - {{ include "snowsift.secret" (list $ "STORE_PASSWORD") }}
            {{- range $key, $value := $store.env }}
            - { name: {{ $key }}, value: {{ quote $value }} }
            {{- end }}
          resources: { requests: { cpu: 50m, memory: {{ $store.memory }} } }
          readinessProbe: { tcpSocket: { port: {{ $store.port }} } }
          {{- include "snowsift.restrictedContainer" false | nindent 10 }}
          volumeMounts: [{ name: data, mountPath: /data }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: {{ $.Values.trial.storage }} } }
{{- end }}
