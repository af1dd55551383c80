# The extension's names. Each binding file in agent/python has a stub file of its own here.
from frametap._native.config_binding import *
from frametap._native.runtime_binding import *
