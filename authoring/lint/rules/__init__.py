"""The lint rules. To add one, write a function under `@rule` in the module of its subject."""

from authoring.lint.rules import evals, layout, phrases, references, rivals, skill_file

__all__ = ["evals", "layout", "phrases", "references", "rivals", "skill_file"]
