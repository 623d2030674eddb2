apiVersion: apps/v1
kind: Deployment
metadata:
  name: hongbao
spec:
  template:
    spec:
      containers:
        - name: hongbao
          env:
            - { name: HONGBAO_TLS_CERT_FILE, value: /etc/hongbao/tls/tls.crt }
            - { name: HONGBAO_TLS_KEY_FILE, value: /etc/hongbao/tls/tls.key }
            - { name: HONGBAO_TLS_CA_FILE, value: /etc/hongbao/tls/ca.crt }
          startupProbe: { httpGet: { scheme: HTTPS } }
          livenessProbe: { httpGet: { scheme: HTTPS } }
          readinessProbe: { httpGet: { scheme: HTTPS } }
          volumeMounts:
            - { name: tls, mountPath: /etc/hongbao/tls, readOnly: true }
      volumes:
        - name: tls
          secret: { secretName: hongbao-tls, defaultMode: 0440 }
