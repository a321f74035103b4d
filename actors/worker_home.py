"""Restores the user's HOME when it is imported. Each worker of a local Ray imports it before any task.

The worker has inherited a private HOME, which only Ray's own services need: see `prepare_private_home`.
"""

import os

USER_HOME_VARIABLE = "FLEET_USER_HOME"

if user_home := os.environ.pop(USER_HOME_VARIABLE, None):
    os.environ["HOME"] = user_home
