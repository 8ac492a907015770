"""npm, pnpm, Yarn and Bun."""

from perfwatch.adapters.node.installers.packages import NODE

ECOSYSTEMS = (NODE,)
