apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "snowsift.metadata" (list . "pods") | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccountAnnotations }}
automountServiceAccountToken: false
