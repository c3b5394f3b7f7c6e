apiVersion: apps/v1
kind: Deployment
metadata:
  name: embedder
  namespace: newsprism
spec:
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}  # an update needs no spare GPU
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      initContainers:
        - name: prepare
          image: newsprism-gpu
          env: [{name: NEWSPRISM_DEVICE, value: cuda}]
          resources:
            limits: {nvidia.com/gpu: 1}
      containers:
        - name: newsprism
          image: newsprism-gpu
          env: [{name: NEWSPRISM_DEVICE, value: cuda}]
          resources:
            requests: {memory: 3Gi}
            limits: {memory: 6Gi, nvidia.com/gpu: 1}
