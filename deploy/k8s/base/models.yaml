# The encoder and the model, for every pod. The console adds model versions, and the gate and the
# classifier pick them up. On a cluster of one node, ReadWriteOnce is enough.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 10Gi}
