image: {repository: example.com/noderoll, pullPolicy: Never}
logLevel: error
crds: {install: false}
jobs: {createNamespace: false}
events: {enabled: false}
nats: {replicas: 1}
networkPolicy: {enabled: false}
uninstall: {check: false}
