# The extension's names. Each binding file in agent/python has a stub file of its own here.
from frametap._native.capture_binding import *
from frametap._native.condition_binding import *
from frametap._native.config_binding import *
from frametap._native.frames_binding import *
from frametap._native.mismatch_binding import *
from frametap._native.path_binding import *
from frametap._native.record_binding import *
from frametap._native.request_binding import *
from frametap._native.runtime_binding import *
