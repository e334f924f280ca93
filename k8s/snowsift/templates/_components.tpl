{{/* The components that this release has, by name: each one's role, its values, and what follows from them. */}}
{{- define "snowsift.components" -}}
{{- $v := .Values }}{{ $roles := .Files.Get "roles.yaml" | fromYaml }}{{ $all := dict }}
{{- range $name, $_ := $v.components }}
  {{- if not (hasKey $roles $name) }}{{ fail (printf "There is no component %s." $name) }}{{ end }}
{{- end }}
{{- if not (has $v.autoscaling.queues (list "" "keda" "external")) }}
  {{- fail "autoscaling.queues is keda, external or empty." }}
{{- end }}
{{- range $name, $role := $roles }}
  {{- if dig $name "enabled" true (pick $v "intake" "triton") }}
    {{- $c := mergeOverwrite (deepCopy $v.defaults) $role (deepCopy (get $v.components $name | default dict)) }}
    {{- $kind := first $c.args }}
    {{- $canScale := or (eq $kind "serve") (and $c.tasksPerReplica $v.autoscaling.queues) }}
    {{- $encodes := or (eq $name "triton") (eq $c.image "deep") (and (eq $name "embedding") (not $v.triton.enabled)) }}
    {{- $_ := set $c "name" $name }}
    {{- $_ = set $c "kind" $kind }}
    {{- $_ = set $c "id" (include "snowsift.id" (list $ $name)) }}
    {{- $_ = set $c "scales" (and $canScale (gt (int $c.maxReplicas) (int $c.replicas))) }}
    {{- $_ = set $c "encodes" $encodes }}
    {{- $_ = set $c "isBehindEntry" (and (has $kind (list "serve" "triton")) (ne $name "entry")) }}
    {{- $_ = set $c "hasInboxes" (and $v.intake.enabled (has "INBOXES" $c.keys)) }}
    {{- $_ = set $all $name $c }}
  {{- end }}
{{- end }}
{{- toJson $all }}
{{- end }}

{{/* The rest take a list: the root, then a component's name. */}}
{{- define "snowsift.id" -}}
{{ (first .).Release.Name | trunc 36 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{- define "snowsift.host" -}}
{{ include "snowsift.id" . }}.{{ (first .).Release.Namespace }}.svc
{{- end }}

{{/* Without a name, it selects all of the release's Pods. */}}
{{- define "snowsift.selector" -}}
{{- $labels := dict "app.kubernetes.io/name" "snowsift" "app.kubernetes.io/instance" (first .).Release.Name }}
{{- with last . }}{{ $_ := set $labels "app.kubernetes.io/component" . }}{{ end }}
{{- toJson $labels }}
{{- end }}

{{- define "snowsift.metadata" -}}
name: {{ include "snowsift.id" . }}
labels: {{ include "snowsift.selector" . }}
{{- end }}

{{- define "snowsift.image" -}}
{{- $root := first . }}{{ $images := $root.Values.images }}
{{- required "Set images.registry to where you pushed Snowsift's images." $images.registry | trimSuffix "/" -}}
/{{ last . }}:{{ $images.tag | default $root.Chart.AppVersion }}
{{- end }}
