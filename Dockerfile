# One image runs every command. Targets: cpu (the default) and gpu.
FROM python:3.11.15-slim-bookworm AS base

FROM base AS builder
RUN pip install --no-cache-dir uv==0.14.0 && uv venv /opt/venv
ENV VIRTUAL_ENV=/opt/venv UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy
WORKDIR /src
COPY pyproject.toml requirements.txt ./

FROM builder AS cpu-libraries
RUN --mount=type=cache,target=/root/.cache/uv \
    uv pip install --torch-backend=cpu -c requirements.txt -r pyproject.toml

FROM builder AS gpu-libraries
COPY scripts/install_gpu.sh ./
RUN --mount=type=cache,target=/root/.cache/uv \
    uv pip install -c requirements.txt -r pyproject.toml && ./install_gpu.sh

# The code is kept apart from the libraries, so that a change to it ships one small layer.
FROM builder AS code
COPY README.md LICENSE ./
COPY shared shared
COPY services services
RUN uv pip install --no-cache --no-deps .

FROM base AS runtime
# PDF reports need Pango, and a font for every script.
RUN apt-get update && apt-get install --yes --no-install-recommends \
    libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-noto-core fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 1000 --user-group --home-dir /tmp newsprism \
    && install -d -o newsprism -g newsprism /data
# OpenBLAS would start a thread for each core of the host, whatever the container's share.
ENV PATH=/opt/venv/bin:$PATH \
    OPENBLAS_NUM_THREADS=1 \
    HF_HOME=/data/hub \
    HF_HUB_DISABLE_TELEMETRY=1 \
    NEWSPRISM_CACHE=/data/cache \
    NEWSPRISM_METRICS_HOST=0.0.0.0 \
    NEWSPRISM_METRICS_PORT=9464
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["newsprism"]
CMD ["--help"]

FROM runtime AS gpu
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=gpu-libraries /opt/venv /opt/venv
COPY --from=code /opt/venv /opt/venv
# The build fails here, with no GPU, if the CUDA provider lacks a library.
RUN python -c "from newsprism.encoding.runtime import load_cuda_libraries as check; check()"

FROM runtime AS cpu
COPY --from=cpu-libraries /opt/venv /opt/venv
COPY --from=code /opt/venv /opt/venv
