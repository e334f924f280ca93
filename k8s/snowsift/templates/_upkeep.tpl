{{/* A Pod that runs one command to its end. It takes a list: the root, then the command. */}}
{{- define "snowsift.upkeep" -}}
{{- $root := first . }}{{ $args := rest . }}
{{- $c := (include "snowsift.components" $root | fromJson).upkeep }}
{{- $_ := set $c "hasInboxes" (and $c.hasInboxes (eq (first $args) "doctor")) }}
{{- $_ = set $c "hasBackups" (has (first $args) (list "backup" "restore")) -}}
metadata:
  labels: {{ include "snowsift.selector" (list $root "upkeep") }}
  annotations: {{ toJson $c.podAnnotations }}
spec:
  {{- include "snowsift.pod" (list $root $c) | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: {{ first $args }}
      image: {{ include "snowsift.image" (list $root $c.image) }}
      args: {{ toJson $args }}
      {{- include "snowsift.container" (list $root $c) | nindent 6 }}
      env:
        - { name: POD, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
        {{- include "snowsift.env" (list $root $c) | indent 8 }}
        {{- if eq (first $args) "restore" }}
        - {{ include "snowsift.secret" (list $root "SNOWSIFT_BACKUP_IDENTITY") }}
        {{- else if eq (first $args) "doctor" }}
        - {{ include "snowsift.secret" (list $root "SNOWSIFT_OIDC_CLIENT_SECRET") }}
        {{- end }}
{{- end }}
