image: {repository: example.com/noderoll, pullPolicy: IfNotPresent}
logLevel: info
crds: {install: false}
nats: {replicas: 3}
externalNATS:
  url: tls://frozen-url.example.com:4222
  streamReplicas: 5
  passwordsSecret: frozen-passwords
  caSecret: frozen-authority
  clientCertificateSecret: frozen-certificate
