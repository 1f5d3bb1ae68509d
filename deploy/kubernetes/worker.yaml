apiVersion: apps/v1
kind: Deployment
metadata:
  name: mergebook-worker
spec:
  replicas: 1
  selector:
    matchLabels: { app: mergebook-worker }
  template:
    metadata:
      labels: { app: mergebook-worker }
    spec:
      terminationGracePeriodSeconds: 15 # On SIGTERM a worker hands its job back.
      automountServiceAccountToken: false
      # A Service named mergebook would otherwise set MERGEBOOK_PORT to a URL.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - { name: data, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
      containers:
        - name: worker
          image: mergebook
          envFrom:
            - secretRef: { name: mergebook }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          args: [worker]
          resources:
            requests: { cpu: "1", memory: 4Gi }
            limits: { memory: 8Gi }
