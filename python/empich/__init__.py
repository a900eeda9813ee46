"""Computing among parties that do not trust each other, and on ciphertext."""

from . import bfv as bfv
from .circuits import *  # noqa: F403
from .federation import *  # noqa: F403
from .shares import *  # noqa: F403
