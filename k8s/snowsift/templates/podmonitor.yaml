{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "snowsift.id" (list . "pods") }}
  labels: {{ merge (include "snowsift.selector" (list . "") | fromJson) .Values.podMonitor.labels | toJson }}
spec:
  selector:
    matchLabels: {{ include "snowsift.selector" (list . "") }}
  podMetricsEndpoints:
    - port: metrics
{{- end }}
