{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $ours := dict "podSelector" (dict "matchLabels" (include "snowsift.selector" (list . "") | fromJson)) | toJson }}
{{- $downloads := not (or .Values.encoder.claim .Values.encoder.fromBucket) }}
{{- $hasRole := hasKey (.Values.serviceAccountAnnotations | default dict) "eks.amazonaws.com/role-arn" }}
{{- if and $hasRole (not $policy.workloadIdentity) }}
  {{- fail "The service account has an IAM role, so set networkPolicy.workloadIdentity: sts to open port 443, or none if STS and S3 are among networkPolicy.stores." }}
{{- end }}
{{- $identity := $policy.workloadIdentity | default "none" }}
{{- if not (has $identity (list "sts" "agent" "none")) }}
  {{- fail "networkPolicy.workloadIdentity is sts, agent, none or empty." }}
{{- end }}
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
    {{- $hasBucket := or (has "BLOB_URL" $c.keys) (and $c.encodes $.Values.encoder.fromBucket) }}
    {{- if or (and $c.encodes $downloads) (and $hasBucket (ne $identity "none")) }}
    - ports: [{ port: 443 }]
    {{- end }}
    {{- if and $hasBucket (eq $identity "agent") }}
    - to: [{ ipBlock: { cidr: 169.254.170.23/32 } }, { ipBlock: { cidr: "fd00:ec2::23/128" } }]
      ports: [{ port: 80 }]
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
