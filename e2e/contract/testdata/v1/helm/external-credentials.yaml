image: {repository: example.com/noderoll}
logLevel: warn
crds: {install: false}
externalNATS: {url: "nats://nats.example.com:4222", credentialsSecret: frozen-credentials}
