"""A draft is a frame that is sent during training, and is soon replaced.

Its images have fewer levels, and its points are rounded to 1/3,200 of their range, which halves
its size. Printed numbers are exact, and so is every frame of a run that is not training.
"""

from contextvars import ContextVar

is_draft = ContextVar("is_draft", default=False)
