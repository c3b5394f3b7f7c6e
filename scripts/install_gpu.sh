#!/bin/sh
# Replaces ONNX Runtime with its CUDA build in the environment VIRTUAL_ENV. The two cannot coexist.
# The extras bring the CUDA libraries that it links; torch alone lacks cuRAND. No GPU is needed.
set -eu

version=$(sed -n 's/^onnxruntime==\([0-9.]*\).*/\1/p' requirements.txt)
uv pip uninstall --quiet onnxruntime
uv pip install --quiet --constraints requirements.txt --reinstall-package onnxruntime-gpu \
    "onnxruntime-gpu[cuda,cudnn]==$version" torch
