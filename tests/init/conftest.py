from tests.ci.conftest import forge, hub, run

__all__ = ["forge", "hub", "run"]
