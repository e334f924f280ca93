{{/* A container's environment. It takes a list: the root, then a component. */}}
{{- define "snowsift.env" -}}
{{- $root := first . }}{{ $c := last . }}{{ $v := $root.Values }}{{ $addresses := dict }}
{{- range $name, $other := include "snowsift.components" $root | fromJson }}
  {{- if and $other.isBehindEntry (ne $name "triton") }}
    {{- $_ := set $addresses $name (printf "%s:50051" (include "snowsift.host" (list $root $name))) }}
  {{- end }}
{{- end }}
{{- $plain := dict "SNOWSIFT_ADDRESSES" (toJson $addresses) "SNOWSIFT_MTLS_FOLDER" "/etc/snowsift/mtls" }}
{{- range $name, $port := dict "LISTEN" 50051 "HEALTH_LISTEN" 8081 "METRICS_LISTEN" 9090 }}
  {{- $_ := set $plain (print "SNOWSIFT_" $name) (print $v.listenHost ":" $port) }}
{{- end }}
{{- if eq $c.name "entry" }}
  {{- $_ := set $plain "SNOWSIFT_WEB_LISTEN" (print $v.listenHost ":8051") }}
  {{- $_ = set $plain "SNOWSIFT_WEB_URL" (required "Set url to the web page's address." $v.url) }}
  {{- $_ = set $plain "SNOWSIFT_TLS_FOLDER" "/etc/snowsift/tls" }}
  {{- with $v.mllp.senders }}
    {{- $_ = set $plain "SNOWSIFT_MLLP_LISTEN" (print $v.listenHost ":2575") }}
    {{- $_ = set $plain "SNOWSIFT_MLLP_SENDERS" (toJson .) }}
  {{- end }}
  {{- if $v.mllp.clientCA }}{{ $_ = set $plain "SNOWSIFT_MLLP_CLIENT_CA" "/etc/snowsift/mllp/ca.crt" }}{{ end }}
{{- end }}
{{- if and (eq $c.name "embedding") $v.triton.enabled }}
  {{- $_ := set $plain "SNOWSIFT_TRITON_URL" (printf "%s:50051" (include "snowsift.host" (list $root "triton"))) }}
  {{- $_ = set $plain "SNOWSIFT_TRITON_MTLS" "true" }}
{{- end }}
{{- range $name, $value := $v.settings }}
  {{- if regexMatch "_(TOKEN|SECRET|COOKIE_KEY|BACKUP_IDENTITY|INBOXES|(DATABASE|BLOB|BROKER|SEARCH|INTAKE)_URL)$" $name }}
    {{- fail (printf "%s is a secret. Put it in the Secret %s, and not in settings." $name $v.secrets.settings) }}
  {{- end }}
  {{- $_ := set $plain $name (toString $value) }}
{{- end }}
{{- $plain = merge (include "snowsift.sharedSettings" . | fromJson) $plain }}
{{- range $name, $value := $plain }}
- { name: {{ $name }}, value: {{ quote $value }} }
{{- end }}
- { name: SNOWSIFT_TOKEN_FILE, value: /etc/snowsift/token/token }
{{- $trial := dict }}
{{- if and $v.trial.enabled $c.keys }}
  {{- $trial = include "snowsift.trialUrls" $root | fromYaml }}
- {{ include "snowsift.secret" (list $root "STORE_PASSWORD") }}
{{- end }}
{{- range $key := $c.keys }}
  {{- if hasKey $trial $key }}
- { name: SNOWSIFT_{{ $key }}, value: {{ get $trial $key | quote }} }
  {{- else if or $v.intake.enabled (not (has $key (list "INTAKE_URL" "INBOXES"))) }}
- {{ include "snowsift.secret" (list $root (print "SNOWSIFT_" $key)) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* What the containers that fetch and prepare the encoder need too. */}}
{{- define "snowsift.sharedSettings" -}}
{{- $v := (first .).Values }}{{ $shared := dict }}
{{- if and (last .).encodes (or $v.encoder.claim $v.encoder.fromBucket) }}
  {{- $_ := set $shared "SNOWSIFT_ENCODER" "/encoder" }}
{{- end }}
{{- if $v.siteCA }}
  {{- range list "SSL_CERT_FILE" "PGSSLROOTCERT" "OTEL_EXPORTER_OTLP_CERTIFICATE" }}
    {{- $_ := set $shared . "/etc/snowsift/site/ca.crt" }}
  {{- end }}
{{- end }}
{{- toJson $shared }}
{{- end }}

{{/* A variable from the settings Secret. It takes a list: the root, then the key. */}}
{{- define "snowsift.secret" -}}
{{- $from := dict "name" (first .).Values.secrets.settings "key" (last .) }}
{{- if regexMatch "_(SECRET|COOKIE_KEY|IDENTITY)$" (last .) }}{{ $_ := set $from "optional" true }}{{ end }}
{{- dict "name" (last .) "valueFrom" (dict "secretKeyRef" $from) | toJson }}
{{- end }}

{{- define "snowsift.trialUrls" -}}
DATABASE_URL: postgresql://snowsift:$(STORE_PASSWORD)@{{ include "snowsift.host" (list . "postgres") }}:5432/snowsift
BROKER_URL: redis://:$(STORE_PASSWORD)@{{ include "snowsift.host" (list . "redis") }}:6379/0
SEARCH_URL: opensearch+http://{{ include "snowsift.host" (list . "opensearch") }}:9200
BLOB_URL: s3://snowsift:$(STORE_PASSWORD)@snowsift?endpoint=http://{{ include "snowsift.host" (list . "s3") }}:8333&region=us-east-1
{{- end }}
