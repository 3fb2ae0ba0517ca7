package noderoll.config

watch contains {"apiVersion": "elasticsearch.k8s.elastic.co/v1", "kind": "Elasticsearch"}
