# The whole system, with the embedder on an NVIDIA GPU. NVIDIA's device plugin must be installed.
namespace: newsprism
resources: [../../base, ../../servers, ../../monitoring]

patches:
  - path: embedder.yaml

images:
  - {name: newsprism-gpu, newTag: 0.3.0}
