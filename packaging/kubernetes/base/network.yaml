# What callers use.
apiVersion: v1
kind: Service
metadata:
  name: hongbao
spec:
  selector: { app.kubernetes.io/name: hongbao, app.kubernetes.io/component: daemon }
  ports:
    - { name: http, port: 8680, targetPort: http }
    - { name: binary, port: 8681, targetPort: binary }
---
# Headless: its name resolves to the address of each ready daemon.
apiVersion: v1
kind: Service
metadata:
  name: hongbao-peers
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: hongbao, app.kubernetes.io/component: daemon }
  ports:
    - { name: binary, port: 8681, targetPort: binary }
---
# memcached asks for no password, so only the daemons may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hongbao
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: hongbao, app.kubernetes.io/component: daemon }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 8680 }, { port: 8681 }, { port: 8682 }]
    - ports: [{ port: 11211 }]
      from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: hongbao, app.kubernetes.io/component: daemon }
