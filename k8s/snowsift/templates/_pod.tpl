{{/* All of a Pod's spec but its main container. These take a list: the root, then a component. */}}
{{- define "snowsift.pod" -}}
{{- $root := first . }}{{ $c := last . }}{{ $v := $root.Values -}}
{{ include "snowsift.restrictedPod" (list $root $v.podUser) }}
nodeSelector: {{ toJson $c.nodeSelector }}
tolerations: {{ toJson $c.tolerations }}
{{- with $c.runtimeClassName }}
runtimeClassName: {{ quote . }}
{{- end }}
volumes:
{{- range $name, $volume := include "snowsift.volumes" . | fromYaml }}
  - {{ omit $volume "mount" | merge (dict "name" $name) | toJson }}
{{- end }}
{{- $steps := list }}
{{- if and $c.encodes $v.encoder.fromBucket }}{{ $steps = append $steps (list "fetch-encoder" "/encoder") }}{{ end }}
{{- if eq $c.name "triton" }}{{ $steps = append $steps (list "triton-repository" "/tmp/models") }}{{ end }}
{{- if $steps }}
initContainers:
{{- range $steps }}
  - name: {{ first . }}
    image: {{ include "snowsift.image" (list $root "embedding") }}
    args: {{ toJson . }}
    env:
      {{- /* An issuer would need the token, which these have no use for. */}}
      {{- range $name, $value := merge (include "snowsift.sharedSettings" (list $root $c) | fromJson) (omit $v.settings "SNOWSIFT_OIDC_ISSUER") }}
      - { name: {{ $name }}, value: {{ quote $value }} }
      {{- end }}
      {{- if eq (first .) "fetch-encoder" }}
      - {{ include "snowsift.secret" (list $root "ENCODER_URL") }}
      {{- end }}
    {{- $resources := dict "requests" (pick $c.resources.requests "cpu" "memory") "limits" (pick $c.resources.limits "cpu" "memory") }}
    {{- include "snowsift.container" (list $root (set (deepCopy $c) "resources" $resources)) | nindent 4 }}
{{- end }}
{{- if eq $c.name "triton" }}
  - {{ include "snowsift.tritonTls" (list $root $c) | fromYaml | toJson }}
{{- end }}
{{- end }}
{{- end }}

{{- define "snowsift.container" -}}
resources: {{ toJson (last .).resources }}
{{ include "snowsift.restrictedContainer" true }}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
{{- range $name, $volume := include "snowsift.volumes" . | fromYaml }}
  - {{ merge (dict "name" $name) $volume.mount | toJson }}
{{- end }}
{{- end }}

{{- define "snowsift.volumes" -}}
{{- $v := (first .).Values }}{{ $c := last . -}}
scratch: { mount: { mountPath: /tmp }, emptyDir: { sizeLimit: {{ $c.scratch }} } }
mtls: { mount: { mountPath: /etc/snowsift/mtls }, secret: { secretName: {{ $v.secrets.mtls }}, defaultMode: 0440 } }
{{- if ne $c.name "triton" }}
{{- /* As a file, since a variable cannot change while a Pod runs. */}}
token:
  mount: { mountPath: /etc/snowsift/token }
  secret: { secretName: {{ $v.secrets.settings }}, items: [{ key: SNOWSIFT_TOKEN, path: token }], defaultMode: 0440 }
{{- end }}
{{- if eq $c.name "entry" }}
tls: { mount: { mountPath: /etc/snowsift/tls }, secret: { secretName: {{ $v.secrets.tls }}, defaultMode: 0440 } }
{{- end }}
{{- if and (eq $c.name "entry") $v.mllp.clientCA }}
mllp: { mount: { mountPath: /etc/snowsift/mllp }, configMap: { name: {{ $v.mllp.clientCA }} } }
{{- end }}
{{- if $v.siteCA }}
site: { mount: { mountPath: /etc/snowsift/site }, configMap: { name: {{ $v.siteCA }} } }
{{- end }}
{{- if and $v.encoder.claim $v.encoder.fromBucket }}
  {{- fail "Give either encoder.claim or encoder.fromBucket." }}
{{- else if and $c.encodes $v.encoder.claim }}
encoder:
  mount: { mountPath: /encoder, subPath: {{ quote $v.encoder.path }}, readOnly: true }
  persistentVolumeClaim: { claimName: {{ $v.encoder.claim }}, readOnly: true }
{{- else if and $c.encodes $v.encoder.fromBucket }}
encoder: { mount: { mountPath: /encoder }, emptyDir: {} }
{{- end }}
{{- if and $c.hasInboxes $v.intake.claim }}
intake: { mount: { mountPath: /intake }, persistentVolumeClaim: { claimName: {{ $v.intake.claim }} } }
{{- end }}
{{- if $c.hasBackups }}
backups:
  mount: { mountPath: /backups }
  persistentVolumeClaim: { claimName: {{ required "Set backups.claim to restore from it." $v.backups.claim }} }
{{- end }}
{{- if eq $c.name "triton" }}
shared-memory: { mount: { mountPath: /dev/shm }, emptyDir: { medium: Memory, sizeLimit: 1Gi } }
{{- end }}
{{- end }}

{{/* It takes a list: the root, then the user and groups to run as. */}}
{{- define "snowsift.restrictedPod" -}}
serviceAccountName: {{ include "snowsift.id" (list (first .) "pods") }}
automountServiceAccountToken: false
{{- /* A Service called snowsift-… would add variables that read as settings. */}}
enableServiceLinks: false
imagePullSecrets:
{{- range (first .).Values.images.pullSecrets }}
  - name: {{ . }}
{{- else }} []
{{- end }}
securityContext: {{ merge (dict "runAsNonRoot" true "fsGroupChangePolicy" "OnRootMismatch" "seccompProfile" (dict "type" "RuntimeDefault")) (last . | default dict) | toJson }}
{{- end }}

{{/* It takes whether the image is mounted read-only. */}}
{{- define "snowsift.restrictedContainer" -}}
securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] }, readOnlyRootFilesystem: {{ . }} }
{{- end }}
