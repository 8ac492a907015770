"""Configs, read with every adapter's keys."""

from functools import partial

from perfwatch.adapters import ADAPTERS
from perfwatch.config import load

load_config = partial(load.load_config, adapters=ADAPTERS)
parse_config = partial(load.parse_config, adapters=ADAPTERS)
