# A Python service with the agent, and no change to its image. Copy what is named `frametap`, and
# `fsGroup`, into your own pod. It takes Kubernetes 1.29 or later.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: shop}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shop}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532 # Any group. It lets the service use the socket, and the uplink its token.
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: frametap-agent
          image: registry.example/frametap:0.1.0
          command: [cp, -R, /opt/frametap/frametap, /var/opt/frametap/]
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: frametap-agent, mountPath: /var/opt/frametap}
        # A sidecar: it starts before the service and stops after it. It has no probe, so that the
        # service never waits for it.
        - name: frametap-uplink
          image: registry.example/frametap:0.1.0
          restartPolicy: Always
          command: [frametap, uplink, "unix:/run/frametap/uplink.sock"]
          env:
            - {name: FRAMETAP_CONFIG, value: /etc/frametap/frametap.toml}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext: *confined
          volumeMounts:
            - {name: frametap-socket, mountPath: /run/frametap}
            - {name: frametap-credentials, mountPath: /etc/frametap, readOnly: true}
      containers:
        - name: shop
          image: registry.example/shop:1.0.0
          env:
            # If the image sets PYTHONPATH, add its value after a colon.
            - {name: PYTHONPATH, value: /var/opt/frametap/frametap/_boot}
            - {name: FRAMETAP_SERVICE, value: shop}
            - {name: FRAMETAP_UPLINK, value: "unix:/run/frametap/uplink.sock"}
          securityContext: *confined
          volumeMounts:
            - {name: frametap-agent, mountPath: /var/opt/frametap, readOnly: true}
            - {name: frametap-socket, mountPath: /run/frametap, readOnly: true}
      volumes:
        - name: frametap-agent
          emptyDir: {}
        - name: frametap-socket
          emptyDir: {medium: Memory}
        - name: frametap-credentials
          secret: {secretName: frametap-service, defaultMode: 288} # 0440
