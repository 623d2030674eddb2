# Use ../tls or ../plaintext. With neither choice made, the daemon refuses to start.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [daemon.yaml, migrate.yaml, network.yaml]
labels:
  - pairs: { app.kubernetes.io/name: hongbao }
    includeSelectors: false
    includeTemplates: true
configMapGenerator:
  - name: hongbao
    literals:
      # The Secret `hongbao`, which you make: mysql_url, secret, api_key, and any other secret setting.
      - CREDENTIALS_DIRECTORY=/etc/hongbao/credentials
      - HONGBAO_PEERS_DNS=hongbao-peers:8681
      # The first migration records it, and it can never change.
      - CURRENCY=CNY
