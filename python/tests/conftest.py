import signal

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, and the tests of it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
