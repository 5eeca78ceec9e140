"""A pytest plugin that applies all our patches before xDSL's unit tests run."""

from xdsl_bufferization.scripting import scripted_dialects

for factory in scripted_dialects().values():
    factory()
