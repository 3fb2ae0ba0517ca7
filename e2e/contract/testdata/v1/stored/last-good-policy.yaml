# A file for each of noderoll.budget, config, node and pod, which between them have every rule.
apiVersion: v1
kind: ConfigMap
metadata: {name: noderoll-last-good-policy, namespace: noderoll-system}
binaryData:
  sources.json.gz: H4sIAAAAAAACA5WRzU7DMBCE7zzFyufK/BwRF46IR8A9OPEmsmJ2LXuj0iLeHdupBIVIUW+WPPPNjP32qci+o3pUaQ6Yb7vZjSg64chqpwQ/pFxF2092RCB2mDgEvagMGXJIR+iZxHrKYNQrYgQmhBxtQm0U+AE8xVnOJu18TnMUz5SfQ+ADOniCB0Pqa/enS8EOftzqsqhaF59tFwrvV58sVnxv1Bq/Irbo9bC280XAZxgSn5AuVjZosB2GrJfrtejIbiu5SGpwF7if/ie3hLL1IrtSz9HNZuhgvVxvri5DU/3Kq73VZYhTWfFjvr9b1TZVfZ79zTdxVEvUiAIAAA==
