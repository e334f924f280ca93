apiVersion: v2
name: snowsift
description: Build information extractors for rare concepts from a few hundred yes/no answers
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
