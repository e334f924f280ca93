{{- range $name, $c := include "snowsift.components" . | fromJson }}
{{- if $c.scales }}
{{- $isWorker := eq $c.kind "worker" }}
---
{{- if and $isWorker (eq $.Values.autoscaling.queues "keda") }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "snowsift.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef: { name: {{ $c.id }} }
  minReplicaCount: {{ $c.replicas }}
  maxReplicaCount: {{ $c.maxReplicas }}
  triggers:
    - type: metrics-api
      metadata:
        url: http://{{ include "snowsift.host" (list $ "corpus") }}:9090/metrics
        format: prometheus
        valueLocation: snowsift_queue_unfinished_tasks{queue="{{ $name }}"}
        targetValue: {{ quote $c.tasksPerReplica }}
{{- else }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "snowsift.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $c.id }} }
  minReplicas: {{ $c.replicas }}
  maxReplicas: {{ $c.maxReplicas }}
  metrics:
    {{- if $isWorker }}
    - type: External
      external:
        metric: { name: snowsift_queue_unfinished_tasks, selector: { matchLabels: { queue: {{ $name }} } } }
        target: { type: AverageValue, averageValue: {{ quote $c.tasksPerReplica }} }
    {{- else }}
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: {{ $.Values.autoscaling.cpuPercent }} } }
    {{- end }}
{{- end }}
{{- end }}
{{- end }}
