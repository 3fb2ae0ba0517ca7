apiVersion: v2
name: noderoll
description: Upgrades the nodes of a Kubernetes cluster in place, each at its own pace
type: application
# `make dist` replaces both with VERSION.
version: 0.0.0-dev
appVersion: 0.0.0-dev
kubeVersion: ">=1.30.0-0"
