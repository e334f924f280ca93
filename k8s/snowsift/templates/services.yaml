apiVersion: v1
kind: Service
metadata:
  {{- include "snowsift.metadata" (list . "entry") | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{ include "snowsift.selector" (list . "entry") }}
  ports:
    - { name: https, port: 443, targetPort: https }
    - { name: grpc, port: 50051, targetPort: grpc }
  {{- if .Values.mllp.senders }}
    - { name: mllp, port: 2575, targetPort: mllp }
  {{- if ne .Values.service.type "ClusterIP" }}
  # Otherwise every sender would have a node's address.
  externalTrafficPolicy: Local
  {{- end }}
  {{- end }}
{{- range $name, $c := include "snowsift.components" . | fromJson }}
{{- if $c.isBehindEntry }}
---
# Headless, so that a caller spreads its calls over the replicas.
apiVersion: v1
kind: Service
metadata: {{- include "snowsift.metadata" (list $ $name) | nindent 2 }}
spec:
  clusterIP: None
  selector: {{ include "snowsift.selector" (list $ $name) }}
  ports:
    - { name: grpc, port: 50051 }
    - { name: metrics, port: 9090 }
{{- end }}
{{- end }}
