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
---
# It fails while a release that cannot run beside this one is connected, and Helm then changes nothing.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "snowsift.id" (list . "upgrade-check") }}
  labels: {{ include "snowsift.selector" (list . "upkeep") }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  template: {{- include "snowsift.upkeep" (list . "migrate" "--check") | nindent 4 }}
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
