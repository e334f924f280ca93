{{- range $name, $c := omit (include "snowsift.components" . | fromJson) "upkeep" }}
{{- $named := list $ $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "snowsift.metadata" $named | nindent 2 }}
spec:
  {{- if not $c.scales }}
  replicas: {{ $c.replicas }}
  {{- end }}
  {{- if eq $name "triton" }}
  {{- /* A new Pod may need the old one's GPU. */}}
  strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } }
  {{- end }}
  {{- if $c.isBehindEntry }}
  {{- /* The cluster's DNS can take this long to name a new Pod. */}}
  minReadySeconds: 30
  {{- end }}
  selector:
    matchLabels: {{ include "snowsift.selector" $named }}
  template:
    metadata:
      labels: {{ include "snowsift.selector" $named }}
      annotations: {{ merge $c.podAnnotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "9090") | toJson }}
    spec:
      {{- include "snowsift.pod" (list $ $c) | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "snowsift.selector" $named }}
      terminationGracePeriodSeconds: 40
      containers:
        - name: {{ $name }}
          image: {{ include "snowsift.image" (list $ $c.image) }}
          {{- include "snowsift.container" (list $ $c) | nindent 10 }}
          ports:
            - { name: metrics, containerPort: 9090 }
            {{- if ne $c.kind "worker" }}
            - { name: grpc, containerPort: 50051 }
            {{- end }}
            {{- if eq $name "entry" }}
            - { name: https, containerPort: 8051 }
            {{- if $.Values.mllp.senders }}
            - { name: mllp, containerPort: 2575 }
            {{- end }}
            {{- end }}
          {{- if ne $c.kind "worker" }}
          {{- /* Callers must have heard that the Pod is leaving before it stops taking calls. */}}
          lifecycle: { preStop: { sleep: { seconds: 5 } } }
          {{- end }}
          {{- if eq $name "triton" }}
          {{- include "snowsift.triton" $ | nindent 10 }}
          {{- else }}
          args: {{ concat $c.args (ternary (list "--concurrency" (toString $c.concurrency)) list (eq $c.kind "worker")) | toJson }}
          env: {{- include "snowsift.env" (list $ $c) | indent 12 }}
          startupProbe: { grpc: { port: 8081, service: liveness }, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 90 }
          livenessProbe: { grpc: { port: 8081, service: liveness }, timeoutSeconds: 10, failureThreshold: 6 }
          readinessProbe: { grpc: { port: 8081 }, periodSeconds: 5, timeoutSeconds: 5 }
          {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "snowsift.metadata" $named | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ include "snowsift.selector" $named }}
{{- end }}
