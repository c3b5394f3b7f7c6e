apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-service
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 60  # to finish the batch in progress
      initContainers:
        # The first pod downloads and builds, while the others wait for its lock. Later pods find
        # all in place, unless their processor needs another build. Only a build nears the limit.
        - name: prepare
          image: newsprism
          args: [prepare]
          envFrom: [{configMapRef: {name: settings}}]
          volumeMounts:
            - {name: models, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: 2, memory: 6Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: newsprism
          image: newsprism
          envFrom: [{configMapRef: {name: settings}}]
          volumeMounts:
            - {name: models, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
          startupProbe:
            httpGet: {path: /live, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /live, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
      volumes:
        - {name: models, persistentVolumeClaim: {claimName: models}}
        - {name: tmp, emptyDir: {}}
