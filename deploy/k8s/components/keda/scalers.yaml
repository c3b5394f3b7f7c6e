# lagThreshold is the waiting records per replica. The slow stages scale first.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: embedder
spec:
  scaleTargetRef: {name: embedder}
  triggers:
    - type: kafka
      metadata: {consumerGroup: newsprism-embedder, topic: articles.ingest, lagThreshold: "1000"}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: gate
spec:
  scaleTargetRef: {name: gate}
  triggers:
    - type: kafka
      metadata: {consumerGroup: newsprism-gate, topic: articles.embedded, lagThreshold: "10000"}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: classifier
spec:
  scaleTargetRef: {name: classifier}
  triggers:
    - type: kafka
      metadata: {consumerGroup: newsprism-classifier, topic: articles.known, lagThreshold: "10000"}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: translator
spec:
  scaleTargetRef: {name: translator}
  triggers:
    - type: kafka
      metadata: {consumerGroup: newsprism-translator, topic: articles.new, lagThreshold: "1000"}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: clusterer
spec:
  scaleTargetRef: {name: clusterer}
  triggers:
    - type: kafka
      metadata: {consumerGroup: newsprism-clusterer, topic: articles.translated, lagThreshold: "5000"}
