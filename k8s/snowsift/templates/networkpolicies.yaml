{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $ours := dict "podSelector" (dict "matchLabels" (include "snowsift.selector" (list . "") | fromJson)) | toJson }}
{{- $downloads := not (or .Values.encoder.claim .Values.encoder.fromBucket) }}
# Closes every Pod of the release, but for name lookups and metrics. The others each open a way.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "snowsift.metadata" (list . "pods") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ include "snowsift.selector" (list . "") }}
  policyTypes: [Ingress, Egress]
  {{- with $policy.monitoring }}
  ingress:
    - { from: {{ toJson . }}, ports: [{ port: 9090 }] }
  {{- end }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
{{- range $name, $c := include "snowsift.components" . | fromJson }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "snowsift.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ include "snowsift.selector" (list $ $name) }}
  policyTypes: [Ingress, Egress]
  {{- if eq $name "entry" }}
  ingress:
    - { from: {{ toJson $policy.callers }}, ports: [{ port: 8051 }, { port: 50051 }{{ if $.Values.mllp.senders }}, { port: 2575 }{{ end }}] }
  {{- else if $c.isBehindEntry }}
  ingress:
    - { from: [{{ $ours }}], ports: [{ port: 50051 }] }
  {{- end }}
  egress:
    - to: [{{ $ours }}]
    {{- with $policy.stores }}
    - to: {{ toJson . }}
    {{- end }}
    {{- if and $c.encodes $downloads }}
    - ports: [{ port: 443 }]
    {{- end }}
{{- end }}
{{- range $name, $store := include "snowsift.trialStores" . | fromYaml }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "snowsift.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ include "snowsift.selector" (list $ $name) }}
  ingress:
    - { from: [{{ $ours }}], ports: [{ port: {{ $store.port }} }] }
{{- end }}
{{- end }}
