"""The kit's error, under the name that lessons import."""

from memory_kit.errors import CourseError

__all__ = ["CourseError"]
