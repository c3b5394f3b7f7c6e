# The embedder on an NVIDIA GPU: `make up GPU=1`. The other services stay on the CPU.
x-gpu: &gpu
  image: newsprism-gpu:local
  environment: {NEWSPRISM_DEVICE: cuda}
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

services:
  prepare-gpu:
    <<: *gpu
    extends: {file: docker-compose.yml, service: prepare}
    build: {target: gpu}
    depends_on:
      prepare: {condition: service_completed_successfully}

  embedder:
    <<: *gpu
    mem_limit: 6g
    depends_on:
      prepare-gpu: {condition: service_completed_successfully}
