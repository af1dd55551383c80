# The collector, on SQLite. docs/deploy.md makes its Secret.
apiVersion: v1
kind: Service
metadata:
  name: frametap
spec:
  selector: {app.kubernetes.io/name: frametap}
  ports:
    - {name: grpc, port: 7477}
    - {name: https, port: 7478}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: frametap
spec:
  serviceName: frametap
  replicas: 1 # More take a ClickHouse store.
  selector:
    matchLabels: {app.kubernetes.io/name: frametap}
  template:
    metadata:
      labels: {app.kubernetes.io/name: frametap}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: collector
          image: registry.example/frametap:0.1.0
          command:
            - frametapd
            - --listen=0.0.0.0:7477
            - --http=0.0.0.0:7478
            - --tokens=/etc/frametap/tokens
            - --tls-cert=/etc/frametap/cert.pem
            - --tls-key=/etc/frametap/key.pem
            - --max-size=8GB
            - --log-json
          ports:
            - {name: grpc, containerPort: 7477}
            - {name: https, containerPort: 7478}
          # The kubelet's gRPC probe speaks no TLS.
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: store, mountPath: /var/lib/frametap}
            - {name: credentials, mountPath: /etc/frametap, readOnly: true}
      volumes:
        - name: credentials
          secret: {secretName: frametap-collector, defaultMode: 288} # 0440
  volumeClaimTemplates:
    - metadata:
        name: store
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi} # The store, its WAL, and a backup in the making.
