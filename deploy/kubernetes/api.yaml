apiVersion: apps/v1
kind: Deployment
metadata:
  name: mergebook-api
spec:
  selector:
    matchLabels: { app: mergebook-api }
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  template:
    metadata:
      labels: { app: mergebook-api }
    spec:
      terminationGracePeriodSeconds: 40 # The pause below, then MERGEBOOK_DRAIN_TIMEOUT.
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
        - name: api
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
          args: [serve, --trainers, "0", --workers, "2"]
          ports:
            - { name: http, containerPort: 8000 }
          resources:
            requests: { cpu: "2", memory: 2Gi }
            limits: { memory: 4Gi }
          startupProbe: # The kernels compile again on a CPU unlike the one that built the image.
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop: # Requests keep coming until every node has heard that the pod is going.
              exec: { command: [sleep, "5"] }
---
apiVersion: v1
kind: Service
metadata:
  name: mergebook
spec:
  selector: { app: mergebook-api }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: mergebook-api
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: mergebook-api }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mergebook-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: mergebook-api }
