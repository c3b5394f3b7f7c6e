"""Trained models: inference in plain NumPy, and versioned storage."""

from newsprism.models.exemplars import Example
from newsprism.models.repository import ModelRepository
from newsprism.models.sections import SectionClassifier
from newsprism.models.summary import apply_model_defaults

__all__ = ["Example", "ModelRepository", "SectionClassifier", "apply_model_defaults"]
