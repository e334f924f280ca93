{{- $commands := list (list "migrate") }}
{{- with .Values.backups.restore }}{{ $commands = append $commands (list "restore" (print "/backups/" .)) }}{{ end }}
{{- range $commands }}
{{- $pod := include "snowsift.upkeep" (prepend . $) }}
---
# Not a hook, since a trial's database starts with it. A Job cannot change, so its name follows its spec.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "snowsift.id" (list $ (first .)) }}-{{ print $pod $.Release.Revision | sha256sum | trunc 8 }}
  labels: {{ include "snowsift.selector" (list $ "upkeep") }}
spec:
  backoffLimit: 10
  template: {{- $pod | nindent 4 }}
{{- end }}
{{- if .Values.backups.claim }}
---
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "snowsift.metadata" (list . "backup") | nindent 2 }}
spec:
  schedule: {{ quote .Values.backups.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      template: {{- include "snowsift.upkeep" (list . "backup" "/backups/$(POD)") | nindent 8 }}
{{- end }}
---
{{- $doctor := include "snowsift.upkeep" (list . "doctor") | fromYaml }}
{{- $_ := set $doctor.metadata "name" (include "snowsift.id" (list . "doctor")) }}
{{- $_ = set $doctor.metadata.annotations "helm.sh/hook" "test" }}
apiVersion: v1
kind: Pod
{{ toYaml $doctor }}
